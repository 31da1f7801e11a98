import { relative, resolve } from "node:path";
import type { Message } from "../../runtime/apps/agent/message.ts";
import type { CallObserver, Dispatcher } from "../../runtime/dispatch.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { ChildReport } from "./schemas.ts";

const MAX_ITEMS = 100;

/** What a child and its descendants did, as the dispatcher saw it rather than as they report it. */
export class ChildActivity implements Disposable {
  readonly #dispatcher: Dispatcher;
  readonly #scope: Scope;
  readonly #files = new Set<string>();
  readonly #commands: string[] = [];
  readonly #problems: ChildReport["problems"] = [];

  constructor(dispatcher: Dispatcher, scope: Scope) {
    this.#dispatcher = dispatcher;
    this.#scope = scope;
    dispatcher.observers.add(this.#observe);
  }

  report(): Pick<ChildReport, "files_changed" | "commands_run" | "problems"> {
    return { files_changed: [...this.#files], commands_run: this.#commands, problems: this.#problems };
  }

  [Symbol.dispose](): void {
    this.#dispatcher.observers.delete(this.#observe);
  }

  #observe: CallObserver = ({ tool, error }, scope, { intent, result }) => {
    if (scope !== this.#scope && !scope.principal.ancestors?.includes(this.#scope)) return;

    const problem = error?.message ?? problemIn(result);
    if (problem && this.#problems.length < MAX_ITEMS) this.#problems.push({ tool, error: problem });
    if (intent?.command && this.#commands.length < MAX_ITEMS) this.#commands.push(intent.command);

    for (const { path, access } of error ? [] : intent?.paths ?? []) {
      if (access === "write" && this.#files.size < MAX_ITEMS) this.#files.add(shown(path, scope.machine.workspace));
    }
  };
}

/** A failed script or command is a successful call, so its error is in the result. */
function problemIn(result: unknown): string | undefined {
  const { error, exit_code, stderr = "" } = isRecord(result) ? result : {};

  if (typeof error === "string") return lastLine(error);
  return exit_code ? `Exit code ${exit_code}. ${lastLine(String(stderr))}`.trim() : undefined;
}

function lastLine(text: string): string {
  return text.trim().split("\n").at(-1)!;
}

function shown(path: string, workspace: string): string {
  const absolute = resolve(workspace, path);
  return isWithin(absolute, workspace) ? relative(workspace, absolute) : absolute;
}

/** The calls that the model made directly. Results are in the same order as their calls. */
export function traceOf(messages: readonly Message[]): ChildReport["tool_trace"] {
  const calls = messages.flatMap((message) => message.role === "assistant" ? message.tool_calls : []);
  const bytes = (text = "") => new TextEncoder().encode(text).length;

  return messages.filter((message) => message.role === "tool").map(({ name, content, failed }, index) => ({
    tool: name,
    args_bytes: bytes(calls[index]?.arguments),
    result_bytes: bytes(content),
    status: failed ? "error" : "ok",
  }));
}
