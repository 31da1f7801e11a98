/**
 * A mock server on loopback. `answer` receives `{ method, path, query, headers, bytes, text, json, request }`, and
 * returns a `Response` or data to send as JSON. While `override` is set, it is asked first.
 */
export function mockServer(answer, listening = {}) {
  const stop = new AbortController();
  const self = { requests: [], override: undefined };

  const options = { hostname: "127.0.0.1", port: 0, onListen() {}, signal: stop.signal, ...listening };
  const server = Deno.serve(options, async (request) => {
    const { pathname: path, searchParams } = new URL(request.url);
    const bytes = request.body ? await request.clone().bytes() : new Uint8Array();
    const text = new TextDecoder().decode(bytes);
    const headers = Object.fromEntries(request.headers);
    const json = headers["content-type"]?.includes("json") && text ? JSON.parse(text) : undefined;

    const seen = { method: request.method, path, query: Object.fromEntries(searchParams), headers, bytes, text, json };
    self.requests.push(seen);

    const given = await self.override?.({ ...seen, request }) ?? await answer({ ...seen, request });
    if (given instanceof Response) return given;
    return given === undefined ? new Response("Not found", { status: 404 }) : Response.json(given);
  });

  const host = `${options.hostname}:${server.addr.port}`;
  return Object.assign(self, {
    host,
    url: `${options.cert ? "https" : "http"}://${host}`,
    async [Symbol.asyncDispose]() {
      stop.abort();
      await server.finished;
    },
  });
}

/** The `homeFiles` of a runtime whose `.env` has these variables. */
export function dotenv(variables) {
  return { ".env": Object.entries(variables).map(([name, value]) => `${name}='${value}'\n`).join("") };
}
