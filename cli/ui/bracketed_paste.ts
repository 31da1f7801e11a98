/** Asked to, a terminal puts a mark on each side of what is pasted, so that its line ends are not taken for Enter. */

export const MARK_PASTES = "\x1b[?2004h";
export const STOP_MARKING = "\x1b[?2004l";

const ESCAPE = "\x1b";
const START = "\x1b[200~";
const END = "\x1b[201~";

/** Takes the marks out of a terminal's input, in which each control character is a piece of its own. */
export async function* markedPastes(
  pieces: AsyncIterable<string>,
): AsyncGenerator<{ text: string; isPasted: boolean }> {
  let isPasted = false;
  let held = "";

  for await (const piece of pieces) {
    if (piece === ESCAPE && held !== "") yield { text: held, isPasted };
    held = piece === ESCAPE ? piece : held + piece;

    const mark = [START, END].find((mark) => held.startsWith(mark));
    if (mark) {
      isPasted = mark === START;
      held = held.slice(mark.length);
    }
    if (START.startsWith(held) || END.startsWith(held)) continue;

    yield { text: held, isPasted };
    held = "";
  }
}
