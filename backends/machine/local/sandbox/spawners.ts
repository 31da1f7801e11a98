import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pLimit from "p-limit";
import { messageOf } from "../../../../runtime/lib/errors.ts";
import type { SandboxRules } from "../../../../runtime/policy/sandbox_rules.ts";
import { denoCommand } from "../../../../runtime/process/deno_command.ts";
import { findProgram, SYSTEM_PATH } from "../../../../runtime/process/find_program.ts";
import { FramedChild } from "../../../../runtime/process/framed_child.ts";
import type { Reaper } from "../../../../runtime/process/reaper.ts";
import { type PlannedSandbox, planSandbox } from "./plan.ts";
import type { Setup } from "./protocol.ts";
import { Spawner } from "./spawner.ts";

const ENTRY = fileURLToPath(new URL("./spawner_main.ts", import.meta.url));

/** Each takes about 17 MB, and a trainer may keep thousands of episodes open. */
const MAX_UNUSED = 32;
const MAX_STARTING = 8;

const OWN_USERS = ["--user", "--map-current-user", "--keep-caps"];

const LACKS_WITHOUT_MOUNTS = [
  "Commands can change the modes and times of your files, see the names in hidden folders and open your other " +
  "terminals, because there is no mount namespace.",
  "For the same reason, a change to a git hook is not blocked, but is taken back when the call ends.",
];

interface Method {
  name: string;
  hasMounts: boolean;
  /** Gives the command line that starts the spawner. */
  wrap(command: string[], rules: SandboxRules): string[];
}

export type ShellSetup = Omit<Setup, "plan" | "canary">;

/** Creates the folders that the rules name. It is told whether there will be a mount namespace. */
type Prepare = (hasMounts: boolean) => ShellSetup;

export interface StartedSandbox extends PlannedSandbox {
  spawner: Spawner;
  method: Omit<Method, "wrap">;
  lacks: string[];
}

/** Starts one runtime's spawners, each by the strongest method that works on this machine. */
export class Spawners implements AsyncDisposable {
  readonly #cacheDir: string;
  readonly #reaper: Reaper;
  readonly #closing = new AbortController();
  readonly #children = new Set<FramedChild>();
  /** Those that have run a command and have none now. The first has been unused for longest. */
  readonly #unused = new Set<Spawner>();
  readonly #inTurn = pLimit(MAX_STARTING);
  /** The first one that worked. No later start falls back from it, as a command could have caused that failure. */
  #method?: Method;

  constructor(cacheDir: string, reaper: Reaper) {
    this.#cacheDir = cacheDir;
    this.#reaper = reaper;
  }

  /** Rejects with the reason why the weakest method failed. */
  async start(rules: SandboxRules, prepare: Prepare): Promise<StartedSandbox> {
    const methods = this.#method ? [this.#method] : await methodsHere();
    let reason = `there is no sandbox for ${Deno.build.os}`;

    for (const method of methods) {
      try {
        const started = await this.#inTurn(() => this.#startBy(method, rules, prepare(method.hasMounts)));
        this.#method ??= method;
        return started;
      } catch (error) {
        reason = messageOf(error);
      }
    }
    throw new Error(reason);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("the runtime was closed"));
    await Promise.all(Array.from(this.#children, (child) => child[Symbol.asyncDispose]()));
  }

  async #startBy(method: Method, rules: SandboxRules, setup: ShellSetup): Promise<StartedSandbox> {
    this.#closing.signal.throwIfAborted();
    const isLinux = Deno.build.os === "linux";
    const planned = planSandbox(rules, method.hasMounts);

    const command = denoCommand({
      entry: ENTRY,
      permissions: "all",
      wrap: (command) => method.wrap(command, rules),
    }, this.#cacheDir);

    const canary = join(this.#cacheDir, "canary");
    Deno.writeTextFileSync(canary, "");

    const child = await FramedChild.spawn(command, this.#reaper, this.#closing.signal);
    this.#children.add(child);
    child.ended.then(() => this.#children.delete(child));

    const plan = isLinux ? planned.plan : undefined;
    const spawner = await Spawner.start(child, { ...setup, plan, canary });
    spawner.onUseChange = (isUnused) => this.#noteUse(spawner, isUnused);
    spawner.ended.then(() => this.#unused.delete(spawner));

    return {
      ...planned,
      spawner,
      method,
      lacks: [...method.hasMounts ? [] : LACKS_WITHOUT_MOUNTS, ...spawner.lacks],
    };
  }

  /** The next command in a sandbox whose spawner has ended starts another. */
  #noteUse(spawner: Spawner, isUnused: boolean): void {
    this.#unused.delete(spawner);
    if (isUnused) this.#unused.add(spawner);
    if (this.#unused.size <= MAX_UNUSED) return;

    const [oldest] = this.#unused;
    this.#unused.delete(oldest!);
    oldest!.retireIfAlone();
  }
}

/** The strongest comes first. A process with threads cannot enter a user namespace, so `unshare` does that for Deno. */
async function methodsHere(): Promise<Method[]> {
  if (Deno.build.os === "darwin") {
    return [{ name: "Seatbelt", hasMounts: true, wrap: (await import("./seatbelt.ts")).underSeatbelt }];
  }
  if (Deno.build.os !== "linux") return [];

  const unshare = findProgram("unshare", { PATH: SYSTEM_PATH });
  const withMounts = (...prefix: string[]): Method => ({
    name: "Landlock, seccomp and a mount namespace",
    hasMounts: true,
    wrap: (command) => [...prefix, ...command],
  });

  return [
    ...Deno.uid() === 0 ? [withMounts()] : [],
    ...unshare ? [withMounts(unshare, ...OWN_USERS)] : [],
    { name: "Landlock and seccomp", hasMounts: false, wrap: (command) => command },
  ];
}
