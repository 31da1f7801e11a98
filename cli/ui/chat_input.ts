import process from "node:process";
import { createInterface } from "node:readline";
import { Interruption } from "../interruption.ts";
import { GOES_ON, Keyboard } from "./keyboard.ts";
import { stderr } from "./output.ts";

/** What the user says, a line at a time. A line that ends in a backslash goes on in the next. */
export async function* messagesTyped(): AsyncGenerator<string> {
  const begun: string[] = [];
  const lines = Deno.stdin.isTerminal()
    ? linesEdited(() => begun.length > 0 ? GOES_ON : "> ")
    : createInterface({ input: process.stdin, crlfDelay: Infinity });

  for await (const line of lines) {
    begun.push(line.replace(/\\$/, ""));
    if (line.endsWith("\\")) continue;

    const text = begun.splice(0).join("\n");
    if (text.trim()) yield text;
  }
  if (begun.join("").trim() && !Deno.stdin.isTerminal()) yield begun.join("\n");
}

/** Ends at Ctrl-D or Ctrl-C. Nothing is read between lines, when the terminal is needed for approvals. */
async function* linesEdited(prompt: () => string): AsyncGenerator<string> {
  const keyboard = new Keyboard();
  const history: string[] = [];

  async function readOne(): Promise<string | undefined> {
    using interruption = new Interruption();
    return await keyboard.editLine(prompt(), interruption.signal, history).catch((error) => {
      if (!interruption.signal.aborted) throw error;
      return undefined;
    });
  }

  for (let line = await readOne(); line !== undefined; line = await readOne()) yield line;
  stderr.line("");
}
