import { existsSync } from "node:fs";
import { join } from "node:path";
import { machineOf } from "../../../backends/machine/machine.ts";
import type { Shell, TerminalBackend } from "../../../backends/machine/shell/terminal_backend.ts";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import { type ErrorCode, ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import { SYSTEM_PATH } from "../../../runtime/process/find_program.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { AttachedShell } from "../attached_shell.ts";
import { NoFolderError } from "../shell_state.ts";
import { GRACE_SECONDS, KEEP_SECONDS, MAX_PROCESSES } from "./limits.ts";
import folderSource from "./shell/folder.sh" with { type: "text" };
import keeperSource from "./shell/keeper.sh" with { type: "text" };
import recordsSource from "./shell/records.sh" with { type: "text" };
import requestsSource from "./shell/requests.sh" with { type: "text" };
import treeSource from "./shell/tree.sh" with { type: "text" };
import watchdogSource from "./shell/watchdog.sh" with { type: "text" };

/** A `request_` function of the scripts. */
export type Request =
  | "start"
  | "list"
  | "read"
  | "follow"
  | "wait"
  | "stop"
  | "write"
  | "close"
  | "watchdog"
  | "release";

export type Variables = Readonly<Record<string, string | number>>;

/** The request is sent on stdin, so that no process list shows it. A truncated request is never run. */
const SCRIPT = [folderSource, treeSource, recordsSource, keeperSource, watchdogSource, requestsSource]
  .map(withoutComments)
  .concat(`exec 2>/dev/null; IFS= read -rd '' request || exit; eval "$request"`)
  .join("\n");

const GONE_TIMEOUT_MS = 1000;

const encoder = new TextEncoder();

/**
 * The folder on a machine that holds the processes of one home, owner and workspace. Those that run outside the OS
 * sandbox have a second one, which sandboxed commands cannot reach: they could otherwise type into such a process.
 */
export class ProcessFolder {
  readonly terminal: TerminalBackend;
  readonly key: string;
  readonly isUnconfined: boolean;
  readonly #machine: Scope["machine"];
  readonly #outlivesHost: boolean;

  constructor(scope: Scope, home: string, isUnconfined = false) {
    this.terminal = machineOf(scope).terminal;
    this.key = digestOf(JSON.stringify([home, scope.principal.owner, scope.machine.workspace]));
    this.isUnconfined = isUnconfined;
    this.#machine = scope.machine;
    this.#outlivesHost = scope.principal.keepsProcesses === "always";
  }

  /** Whether any process has been started outside the sandbox, so that the second folder is worth a request. */
  get hasUnconfined(): boolean {
    return this.terminal.sandbox !== undefined && existsSync(this.#privateBase);
  }

  /** Runs one request in a new shell, and returns the fields of the reply. `input` is sent after the request. */
  async request(request: Request, variables: Variables, signal: AbortSignal, input?: Uint8Array): Promise<string[]> {
    const head = this.#encode(request, variables);
    const started = await this.#start(signal, request === "start" && this.#outlivesHost);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    let reply = "";

    const bytes = new Uint8Array(head.length + (input?.length ?? 0));
    bytes.set(head);
    if (input) bytes.set(input, head.length);

    const shell = new AttachedShell(started, signal.aborted ? new Uint8Array(0) : bytes, {
      stdout: (chunk) => reply += decoder.decode(chunk, { stream: true }),
      stderr: () => {},
    });

    using _ = onAbort(signal, () => shell.destroy().catch(() => {}));
    await started.exited;
    await shell.closed.catch(() => {});
    await waitUntilGone(started);
    signal.throwIfAborted();
    return fieldsOf(reply);
  }

  /** Runs a request that replies with one line, and then waits for the word that `answer` returns. */
  async handshake(
    request: Request,
    variables: Variables,
    signal: AbortSignal,
    answer: (fields: string[]) => Promise<string>,
  ): Promise<void> {
    const head = this.#encode(request, variables);
    const shell = await this.#start(signal);
    const stdin = shell.stdin.getWriter();
    const drained = shell.stderr.pipeTo(new WritableStream());

    try {
      await stdin.write(head);
      const word = await answer(fieldsOf(await firstLine(shell)));
      await stdin.write(encoder.encode(`${word}\n`));
    } finally {
      await Promise.allSettled([stdin.close(), shell.stdout.pipeTo(new WritableStream()), drained, shell.exited]);
      await waitUntilGone(shell);
    }
  }

  get #privateBase(): string {
    return join(this.terminal.sandbox!.privateFolder, this.key);
  }

  #start(signal: AbortSignal, outlivesHost = false): Promise<Shell> {
    if (this.isUnconfined) Deno.mkdirSync(this.#privateBase, { recursive: true, mode: 0o700 });
    return this.terminal.start(SCRIPT, { signal, outlivesHost, escape: this.isUnconfined ? "all" : undefined });
  }

  #encode(request: Request, variables: Variables): Uint8Array {
    const { sandbox } = this.terminal;
    const first_base = this.isUnconfined ? this.#privateBase : this.#machine.temporaryFolder ?? "/tmp";
    const all = {
      grace: GRACE_SECONDS,
      keep_seconds: KEEP_SECONDS,
      first_base,
      sandboxed: sandbox ? "yes" : "",
      ...variables,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name}=${quote(String(value))}`);

    if (this.isUnconfined && request !== "start") lines.push(`PATH=${SYSTEM_PATH}`);
    lines.push(`unset request; now=$(date +%s); find_root ${this.key}; request_${request}\0`);
    return encoder.encode(lines.join("\n"));
  }
}

/** The prefix and twelve hex digits, as Hermes names its processes. */
export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().slice(-12)}`;
}

/** A short hash that is safe in a file name. */
export function digestOf(text: string): string {
  return sha256(text).slice(0, 20);
}

/** The wait is bounded: if a child leaves the group after the shell exits, a metered machine never reports it empty. */
async function waitUntilGone(shell: Shell): Promise<void> {
  await settlesWithin(shell.gone(), GONE_TIMEOUT_MS);
}

function fieldsOf(reply: string): string[] {
  const [outcome, ...fields] = reply.split("\0").slice(0, -1);

  if (outcome === "ok") return fields;
  if (outcome === "error" && fields[0] === "no_folder") throw new NoFolderError(fields[1] ?? "");
  if (outcome === "error") throw new RequestError(fields[0] ?? "", fields[1] ?? "");
  throw new ToolError("outcome_unknown", 'The shell that manages processes ended early. Check with the action "list".');
}

async function firstLine({ stdout }: Shell): Promise<string> {
  let text = "";

  for await (const chunk of stdout.values({ preventCancel: true })) {
    text += new TextDecoder().decode(chunk);
    if (text.includes("\n")) break;
  }
  return text;
}

function onAbort(signal: AbortSignal, listener: () => void): Disposable {
  signal.addEventListener("abort", listener);
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

/** The error for each reason that the scripts pass to `fail`. `detail` is a path. */
const REQUEST_ERRORS: Record<string, (detail: string) => [ErrorCode, string]> = {
  not_found: () => [
    "not_found",
    `There is no such process. One that has ended is kept for ${KEEP_SECONDS / 60} minutes. Use the action "list".`,
  ],
  name_taken: () => ["failed", "A process of that name is already running. Stop it, or choose another name."],
  too_many: () => ["limit_exceeded", `${MAX_PROCESSES} processes are running, which is the most. Stop one first.`],
  not_private: (root) => ["unavailable", `${root} is not a folder that only this user can open. Remove it.`],
  cannot_write: (root) => ["unavailable", `Cannot write to ${root}. Check that its disk is writable and not full.`],
  cannot_start: () => ["unavailable", "The machine could not start another process. Check its process limit."],
  watchdog_lost: () => ["unavailable", "The machine was lost while the process was starting. Start it again."],
  survived: () => [
    "failed",
    "A part of the process could not be killed. It may belong to another user, or be outside the sandbox.",
  ],
  exited: () => ["failed", "The process has exited, and takes no input. Start it again."],
  input_closed: () => ["failed", "The input of the process is closed. Start it again to give it more."],
  write_conflict: () => ["failed", "Another write changed the unfinished line, so nothing was written. Write again."],
};

/** An error that the scripts reported for a request. */
export class RequestError extends ToolError {
  readonly reason: string;

  constructor(reason: string, detail: string) {
    super(...REQUEST_ERRORS[reason]?.(detail) ?? ["failed", `The machine refused the request: ${reason}.`]);
    this.reason = reason;
  }
}
