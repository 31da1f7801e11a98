import { machineOf } from "../../../backends/machine/machine.ts";
import type { Shell, TerminalBackend } from "../../../backends/machine/shell/terminal_backend.ts";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { AttachedShell } from "../attached_shell.ts";
import { GRACE_SECONDS, KEEP_SECONDS } from "./limits.ts";
import { Refusal } from "./refusal.ts";
import folderSource from "./shell/folder.sh" with { type: "text" };
import keeperSource from "./shell/keeper.sh" with { type: "text" };
import recordsSource from "./shell/records.sh" with { type: "text" };
import requestsSource from "./shell/requests.sh" with { type: "text" };
import tetherSource from "./shell/tether.sh" with { type: "text" };
import treeSource from "./shell/tree.sh" with { type: "text" };

/** A `request_` function of the scripts. */
export type Request = "start" | "list" | "read" | "follow" | "wait" | "stop" | "write" | "close" | "tether" | "release";

export type Variables = Readonly<Record<string, string | number>>;

/** A request travels in the input, so no process list shows it. One that was cut short is never run. */
const SCRIPT = [folderSource, treeSource, recordsSource, keeperSource, tetherSource, requestsSource]
  .map(withoutComments)
  .concat(`exec 2>/dev/null; IFS= read -rd '' request || exit; eval "$request"`)
  .join("\n");

const GONE_PATIENCE_MS = 1000;

const encoder = new TextEncoder();

/** The folder on a machine that holds the processes of one home, owner and workspace. */
export class ProcessFolder {
  readonly terminal: TerminalBackend;
  readonly key: string;

  constructor(scope: Scope, home: string) {
    this.terminal = machineOf(scope).terminal;
    this.key = digestOf(JSON.stringify([home, scope.principal.owner, scope.machine.workspace]));
  }

  /** Has a shell of its own serve one request, and gives the fields of the reply. `input` follows the request. */
  async ask(request: Request, variables: Variables, signal: AbortSignal, input?: Uint8Array): Promise<string[]> {
    const started = await this.terminal.start(SCRIPT, { signal });
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const head = this.#encode(request, variables);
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
    await letGo(started);
    signal.throwIfAborted();
    return fieldsOf(reply);
  }

  /** For a request that replies with a line, and then waits for the word that `answer` gives. */
  async converse(
    request: Request,
    variables: Variables,
    signal: AbortSignal,
    answer: (fields: string[]) => Promise<string>,
  ): Promise<void> {
    const shell = await this.terminal.start(SCRIPT, { signal });
    const stdin = shell.stdin.getWriter();
    const drained = shell.stderr.pipeTo(new WritableStream());

    try {
      await stdin.write(this.#encode(request, variables));
      const word = await answer(fieldsOf(await firstLine(shell)));
      await stdin.write(encoder.encode(`${word}\n`));
    } finally {
      await Promise.allSettled([stdin.close(), shell.stdout.pipeTo(new WritableStream()), drained, shell.exited]);
      await letGo(shell);
    }
  }

  #encode(request: Request, variables: Variables): Uint8Array {
    const all = { grace: GRACE_SECONDS, keep_seconds: KEEP_SECONDS, ...variables };
    const lines = Object.entries(all).map(([name, value]) => `${name}=${quote(String(value))}`);

    lines.push(`unset request; now=$(date +%s); find_root ${this.key}; request_${request}\0`);
    return encoder.encode(lines.join("\n"));
  }
}

/** Stands for any text in the name of a file. */
export function digestOf(text: string): string {
  return sha256(text).slice(0, 20);
}

/** A shell can end while a child is still leaving its group. On a metered machine, nobody then sees the group empty. */
async function letGo(shell: Shell): Promise<void> {
  await settlesWithin(shell.gone(), GONE_PATIENCE_MS);
}

function fieldsOf(reply: string): string[] {
  const [outcome, ...fields] = reply.split("\0").slice(0, -1);

  if (outcome === "ok") return fields;
  if (outcome === "refused") throw new Refusal(fields[0] ?? "", fields[1] ?? "");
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
