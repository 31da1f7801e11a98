/** Decides whether a script's packages work in the sandbox. */

import { Locks } from "../../lib/locks.ts";
import { ownJob } from "../../sandbox/guest/process/own_script.ts";
import { NoWheelError } from "../../sandbox/packages/package_error.ts";
import type { PythonPackages } from "../../sandbox/packages/python_packages.ts";
import { PRELOADED_MODULES } from "../../sandbox/packages/well_known.ts";
import type { Preload } from "../../sandbox/preloaded.ts";
import type { ScriptHost } from "../../sandbox/run_channel.ts";
import type { Sandboxes } from "../../sandbox/sandboxes.ts";
import { Needs } from "./needs.ts";
import { pythonReader } from "./python_reader.ts";

const TRIAL_MS = 120_000;

export class SandboxFit {
  readonly #packages: PythonPackages;
  readonly #sandboxes: Sandboxes;
  readonly #verdicts = new Map<string, boolean>();
  readonly #turns = new Locks();

  constructor(packages: PythonPackages, sandboxes: Sandboxes) {
    this.#packages = packages;
    this.#sandboxes = sandboxes;
  }

  /**
   * True if one of the packages has no wheel for the sandbox, or fails to import there. Any other failure, such as that
   * of the network, would be the same on the native engine. Verdicts are kept, so that a script's engine does not vary.
   */
  async needsNative({ used }: Needs, signal: AbortSignal): Promise<boolean> {
    const open = [];
    for (const [entry, module] of used) {
      const works = await this.#recall(entry);
      if (works === false) return true;
      if (works === undefined) open.push({ entry, module });
    }

    // Finding wheels is much quicker than installing them, so all are found first.
    const found = [];
    for (const each of open) {
      const hasWheels = await this.#hasWheels(each.entry, signal);
      if (hasWheels === false) return await this.#record(each.entry, false).then(() => true);
      if (hasWheels) found.push(each);
    }

    if (found.length > 0) await this.#packages.install(found.map(({ entry }) => entry), { signal });
    for (const { entry, module } of found) {
      const works = await this.#turns.hold(
        [entry],
        signal,
        async () => await this.#recall(entry) ?? await this.#try(entry, module, signal),
      );
      if (works === false) return true;
    }
    return false;
  }

  /** What a process for this script should import ahead. */
  async preloadFor(needs: Needs, signal: AbortSignal): Promise<Preload | undefined> {
    const packages = this.#packages;
    const heavy = Array.from(needs.used).filter(([, module]) => module && PRELOADED_MODULES.has(module));
    if (heavy.length === 0) return undefined;

    const all = await packages.installAll(needs.all, { signal }).catch(() => undefined);
    const loaded = all?.map(({ hash }) => hash);
    const wheels = loaded &&
      await packages.installAll(heavy.map(([entry]) => entry), { loaded, signal }).catch(() => undefined);
    signal.throwIfAborted();
    if (!wheels) return undefined;

    const modules = heavy.flatMap(([, module]) => PRELOADED_MODULES.get(module!)!).sort();
    const key = [...modules, ...wheels.map(({ hash }) => hash).sort()].join(" ");
    return { modules, key, archives: (signal) => packages.archives.pathsOf(wheels, signal) };
  }

  async #hasWheels(entry: string, signal: AbortSignal): Promise<boolean | undefined> {
    const { wheels, sandboxTarget } = this.#packages;

    try {
      await wheels.resolve([entry], await sandboxTarget, { signal, hasInstalled: () => true });
      return true;
    } catch (error) {
      signal.throwIfAborted();
      return error instanceof NoWheelError ? false : undefined;
    }
  }

  /** Imports the module in a sandbox of its own. Returns `undefined` if that fails for a reason outside the package. */
  async #try(entry: string, module: string | null, runSignal: AbortSignal): Promise<boolean | undefined> {
    if (module === null) return await this.#record(entry, true);

    const giveUp = new AbortController();
    const signal = AbortSignal.any([runSignal, giveUp.signal, AbortSignal.timeout(TRIAL_MS)]);
    const script = { language: "python" as const, code: `import ${module}` };
    const needs = new Needs(script, [], { auto_install: false, used: [[entry, module]] });
    const readPackage = pythonReader(this.#packages, {
      needs,
      environment: "sandbox",
      isRemote: false,
      advice: "",
      signal,
    });
    const job = { ...ownJob(script), rewind: false, hasPackages: true, memoryBytes: this.#sandboxes.memoryBytes };

    try {
      await this.#packages.installAll([entry], { signal });
      const host = hostWithOnly(readPackage, () => giveUp.abort());
      const { error, error_code } = await this.#sandboxes.use(
        "python",
        { owner: "", group: "trials" },
        signal,
        (sandbox) => sandbox.run(job, host, signal),
      );
      return error_code === "limit_exceeded" ? undefined : await this.#record(entry, error === null);
    } catch {
      runSignal.throwIfAborted();
      return giveUp.signal.aborted ? await this.#record(entry, true) : undefined;
    }
  }

  async #recall(entry: string): Promise<boolean | undefined> {
    const works = this.#verdicts.get(entry) ??
      await this.#packages.wheels.store.load("works", await this.#keyOf(entry));
    if (works !== undefined) this.#verdicts.set(entry, works);
    return works;
  }

  async #record(entry: string, works: boolean): Promise<boolean> {
    this.#verdicts.set(entry, works);
    await this.#packages.wheels.store.save("works", await this.#keyOf(entry), works);
    return works;
  }

  async #keyOf(entry: string): Promise<string> {
    return this.#packages.wheels.keyOf(await this.#packages.sandboxTarget, entry);
  }
}

/** `onNeed` is called if the script wants a file or a tool. An import that gets so far has loaded its code. */
function hostWithOnly(readPackage: ScriptHost["readPackage"], onNeed: () => void): ScriptHost {
  return {
    readPackage,
    print() {},
    display: () => "null",
    recordClock() {},
    attachFiles: onNeed,
    call: () => (onNeed(), Promise.resolve({ ok: false, body: "" })),
    commit: () => Promise.resolve(),
    hasFired: () => false,
    deliver: (_id, send) => send(),
  };
}
