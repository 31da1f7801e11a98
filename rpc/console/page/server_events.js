/**
 * The server-sent events of a response, as the API writes them. `EventSource` would do, if it could send the token.
 * @param {Response} response
 */
export async function* serverEvents(response) {
  if (!response.body) return;

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";

  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop() ?? "";

    for (const block of blocks) {
      const lines = block.split("\n");
      const data = field(lines, "data");
      if (data) yield { type: field(lines, "event"), id: field(lines, "id"), data };
    }
  }
}

/**
 * @param {string[]} lines
 * @param {string} name
 */
function field(lines, name) {
  const values = lines.filter((line) => line.startsWith(`${name}:`)).map((line) => line.slice(name.length + 1));
  return values.join("\n").trim();
}
