import type { ApprovalRequest, Approve, Clarification, Clarify, Decision } from "../../mod.ts";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import { visible } from "../../runtime/lib/text.ts";
import { declined } from "../../runtime/tool/prompt.ts";
import { Keyboard } from "./keyboard.ts";
import { stderr, warn } from "./output.ts";

/** Resets colours and the character set. The script shares this terminal, and may have left it black on black. */
const RESET_TERMINAL = "\x1b[0m\x1b(B\x0f";

const ANSWERS = new Map<string, Decision>([
  ...["y", "yes", "o", "once"].map((answer) => [answer, "once"] as const),
  ...["s", "session"].map((answer) => [answer, "session"] as const),
  ...["a", "always"].map((answer) => [answer, "always"] as const),
]);

/** Approves by `--yes`, or asks at the terminal. Returns `undefined` if neither is possible. */
export function approverFor({ yes }: { yes?: boolean }, keyboard = new Keyboard()): Approve | undefined {
  if (!yes) return stderr.isTerminal ? terminalApprover(keyboard) : undefined;

  return ({ catastrophic }) => {
    if (catastrophic) warn("--yes does not approve what might wipe a disk, the root or a home directory.");
    return catastrophic ? "deny" : "once";
  };
}

function terminalApprover(keyboard: Keyboard): Approve {
  return async (request, { signal }) => {
    const prompt = `${describeApproval(request)}\nAllow it? [y] once, [s] this session, [a] always, [N] deny: `;

    const answer = await keyboard.readLine(() => stderr.write(prompt), signal).catch((error) => {
      if (signal.aborted) stderr.line("\nNo answer: denied.");
      throw error;
    });
    return ANSWERS.get(answer.trim().toLowerCase()) ?? "deny";
  };
}

function describeApproval({ tool, arguments: args, reason }: ApprovalRequest): string {
  const fields = Object.entries(isRecord(args) ? args : {}).map(([name, value]) => {
    return `  ${visible(name)}: ${visible(typeof value === "string" ? value : stringifyJson(value))}`;
  });

  return [RESET_TERMINAL, `${tool} needs approval. ${visible(reason)}`, ...fields].join("\n");
}

/** Asks a script's questions at the terminal. Returns `undefined` if there is no terminal. */
export function clarifierFor(keyboard: Keyboard): Clarify | undefined {
  if (!stderr.isTerminal) return undefined;

  return async (request, { signal }) => {
    stderr.line(describeQuestion(request));

    const line = await keyboard.editLine("Answer: ", signal).finally(() => signal.aborted && stderr.line(""));
    const typed = line?.trim() ?? "";
    if (typed === "") throw declined();

    return request.choices.find((_, index) => typed === String(index + 1)) ?? typed;
  };
}

/** The script's own lines are indented, so that they cannot pass for a request for approval. */
function describeQuestion({ question, choices }: Clarification): string {
  const how = choices.length > 0 ? "Type a number or your own answer" : "Type your answer";

  return [
    RESET_TERMINAL,
    "Question:",
    ...question.split(/\r?\n/).map((line) => `  ${visible(line)}`),
    ...choices.map((choice, index) => `    ${index + 1}. ${visible(choice)}`),
    `${how}. Enter alone declines.`,
  ].join("\n");
}
