import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { OWN_DENO_FLAGS } from "../../../runtime/process/deno_command.ts";
import type { Operations, Reply, Request } from "./protocol.ts";

const ENTRY = fileURLToPath(new URL("./worker/main.ts", import.meta.url));

/**
 * A child process that runs Modal's SDK. Deno 2.9 can abort when a server ends a well-used HTTP/2 connection with
 * GOAWAY (denoland/deno#36788), and no code can catch that. In a child, the abort loses only the calls in flight.
 */
export class WorkerProcess {
  readonly #ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>();
  #lastId = 0;
  #ending: ToolError | undefined;

  constructor(env: Environment, notify: Notify) {
    this.#child = spawn(Deno.execPath(), ["run", ...OWN_DENO_FLAGS, ENTRY], {
      env: environmentFrom(env),
      stdio: ["ignore", "ignore", "inherit", "ipc"],
      serialization: "advanced",
      // It must outlive a Ctrl-C, to clear up.
      detached: true,
    });

    this.#child.on("message", (reply: Reply) => {
      if ("notice" in reply) return notify(reply.notice);

      const waiter = this.#pending.get(reply.id);
      this.#pending.delete(reply.id);
      if (reply.error === undefined) waiter?.resolve(reply.result);
      else waiter?.reject(new ToolError("unavailable", reply.error));
    });

    this.#ended = new Promise<string>((resolve) => {
      this.#child.on("exit", (code, signal) => resolve(signal ?? `status ${code}`));
      this.#child.on("error", (error) => resolve(error.message));
    }).then((how) => {
      this.#disconnect();
      this.#ending = new ToolError("unavailable", `The process that talks to Modal has ended (${how}). Try again.`);
      for (const waiter of this.#pending.values()) waiter.reject(this.#ending);
    });
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  call<Name extends keyof Operations>(
    operation: Name,
    ...args: Parameters<Operations[Name]>
  ): ReturnType<Operations[Name]> {
    const waiter = Promise.withResolvers<unknown>();
    const request: Request = { id: ++this.#lastId, operation, args };

    if (this.#ending) {
      waiter.reject(this.#ending);
    } else {
      this.#pending.set(request.id, waiter);
      // A failure to send means that the process is ending, which rejects the call.
      this.#child.send(request, () => {});
    }
    return waiter.promise as ReturnType<Operations[Name]>;
  }

  /** The worker clears up and exits, as it does when the host dies. This waits for that. */
  end(): Promise<void> {
    this.#disconnect();
    return this.#ended;
  }

  /** Like `end`, but the host does not wait, and may exit first. */
  detach(): void {
    this.#disconnect();
    this.#child.unref();
  }

  #disconnect(): void {
    if (this.#child.connected) this.#child.disconnect();
  }
}

/** The SDK reads its token, profile and address from MODAL_ variables. They are the only ones passed on from `.env`. */
function environmentFrom(env: Environment): Record<string, string> {
  const isModals = ([name]: [string, string]) => name.startsWith("MODAL_");
  const inherited = Object.entries(Deno.env.toObject()).filter((entry) => !isModals(entry));
  return Object.fromEntries([...inherited, ...Object.entries(env).filter(isModals)]);
}
