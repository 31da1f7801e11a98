import type { Dispatcher } from "../../dispatch.ts";
import type { Notify } from "../../lib/notice.ts";
import type { FindProgram } from "../../process/find_program.ts";
import type { SandboxConfig } from "../../sandbox/config.ts";
import type { PythonPackages } from "../../sandbox/packages/python_packages.ts";
import type { PackageReader } from "../../sandbox/run_channel.ts";
import type { Sandboxes } from "../../sandbox/sandboxes.ts";
import type { Principal } from "../../tool/scope.ts";
import type { RunRequest } from "../recording.ts";
import type { Run } from "../run.ts";
import type { Script } from "../script.ts";
import { Needs, type PackagePlan } from "./needs.ts";
import type { ReaderOptions } from "./python_reader.ts";
import type { SandboxFit } from "./sandbox_fit.ts";

interface Deps {
  config: SandboxConfig;
  home: string;
  cacheDir: string;
  sandboxes: Sandboxes;
  dispatcher: Dispatcher;
  findProgram: FindProgram;
  notify: Notify;
}

interface Loaded {
  packages: PythonPackages;
  fit: SandboxFit;
}

/** The packages of runs. Nothing is loaded until a script needs one. */
export class ScriptPackages implements AsyncDisposable {
  readonly #deps: Deps;
  readonly #closing = new AbortController();
  #loaded?: Promise<Loaded>;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Throws unless the run may install the packages that it names. */
  async approve({ live, signal }: Run, { script }: RunRequest): Promise<void> {
    const { config, home, dispatcher } = this.#deps;
    const deps = { dispatcher, home, configured: config.python.packages, autoInstall: config.auto_install };

    if (live) await (await import("./approvals.ts")).approvePackages(script, live, signal, deps);
  }

  plan(script: Script, { workspace, machine }: Principal, path?: string): PackagePlan | undefined {
    if (script.language !== "python") return undefined;
    const { auto_install } = this.#deps.config;
    return Needs.plan(script, this.#configuredFor(script), auto_install, machine.remote ? undefined : workspace, path);
  }

  needsOf({ script, package_plan: plan = { auto_install: false, used: [] } }: RunRequest): Needs {
    return new Needs(script, this.#configuredFor(script), plan);
  }

  async sandboxFit(): Promise<SandboxFit> {
    return (await this.#load()).fit;
  }

  readerFor(options: ReaderOptions): PackageReader {
    let reader: Promise<PackageReader> | undefined;
    const create = async () =>
      (await import("./python_reader.ts")).pythonReader((await this.#load()).packages, options);

    return async (request) => await (await (reader ??= create()))(request);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("The runtime was closed."));
    await (await this.#loaded?.catch(() => undefined))?.packages[Symbol.asyncDispose]();
  }

  #configuredFor({ engine }: Script): readonly string[] {
    return engine === "native" ? [] : this.#deps.config.python.packages;
  }

  #load(): Promise<Loaded> {
    const { config: { python: config }, sandboxes, ...others } = this.#deps;

    return this.#loaded ??= Promise.all([
      import("../../sandbox/packages/python_packages.ts"),
      import("./sandbox_fit.ts"),
    ]).then(([{ PythonPackages }, { SandboxFit }]) => {
      const { snapshots, spawn } = sandboxes;
      const packages = new PythonPackages({ ...others, config, snapshots, spawn, signal: this.#closing.signal });
      return { packages, fit: new SandboxFit(packages, sandboxes) };
    });
  }
}
