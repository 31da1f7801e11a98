import type { ApprovalRequest, Approve, Decision } from "../mod.ts";
import { isRecord, stringifyJson } from "../runtime/json.ts";
import { untilAborted } from "../runtime/until_aborted.ts";
import { visible } from "../runtime/visible.ts";
import { stderr, warn } from "./output.ts";

const ANSWERS = new Map<string, Decision>([
  ...["y", "yes", "o", "once"].map((answer) => [answer, "once"] as const),
  ...["s", "session"].map((answer) => [answer, "session"] as const),
  ...["a", "always"].map((answer) => [answer, "always"] as const),
]);

/** Who answers for a command: `--yes`, the person at the terminal, or nobody. */
export function approverFor({ yes }: { yes?: boolean }): Approve | undefined {
  if (!yes) return stderr.isTerminal ? promptAtTerminal() : undefined;

  return ({ catastrophic }) => {
    if (catastrophic) warn("--yes does not approve what might wipe a disk, the root or a home directory.");
    return catastrophic ? "deny" : "once";
  };
}

/** Reads the terminal itself, since stdin may be the script. */
function promptAtTerminal(): Approve {
  let terminal: Deno.FsFile | undefined;
  let unanswered: Promise<string> | undefined;

  return async (request, { signal }) => {
    terminal ??= await Deno.open("/dev/tty");
    stderr.write(`${describe(request)}\nAllow it? [y] once, [s] this session, [a] always, [N] deny: `);

    // A read cannot be cancelled. One that is left over serves the next question, or drops what is typed before it.
    const reading = unanswered ??= readLine(terminal).finally(() => unanswered = undefined);
    const answer = await untilAborted(reading, signal).catch(() => "");

    if (signal.aborted) stderr.line("\nNo answer: denied.");
    return ANSWERS.get(answer.trim().toLowerCase()) ?? "deny";
  };
}

function describe({ tool, arguments: args, reason }: ApprovalRequest): string {
  const fields = Object.entries(isRecord(args) ? args : {}).map(([name, value]) => {
    return `  ${visible(name)}: ${visible(typeof value === "string" ? value : stringifyJson(value))}`;
  });

  // The script shares this terminal, and may have left it printing in black on black.
  const plain = "\x1b[0m\x1b(B\x0f";
  return [plain, `${tool} needs approval. ${visible(reason)}`, ...fields].join("\n");
}

async function readLine(terminal: Deno.FsFile): Promise<string> {
  const buffer = new Uint8Array(256);
  return new TextDecoder().decode(buffer.subarray(0, await terminal.read(buffer) ?? 0));
}
