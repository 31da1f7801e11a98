import { Dispatcher } from "./dispatch.ts";
import type { JournalConfig } from "./journal/config.ts";
import { Journal } from "./journal/journal.ts";
import { Store } from "./journal/store/store.ts";
import type { Notify } from "./lib/notice.ts";
import type { Secrets } from "./lib/secrets.ts";
import type { Tracer } from "./lib/tracer.ts";
import { EnvFiles } from "./policy/env_files.ts";
import type { Gate } from "./policy/gate.ts";
import { Confinement } from "./process/confinement.ts";
import type { FindProgram } from "./process/find_program.ts";
import { PipesFolder } from "./process/pipes_folder.ts";
import { Reaper } from "./process/reaper.ts";
import type { Bridge } from "./runs/bridge.ts";
import type { CodeExecutionConfig } from "./runs/config.ts";
import type { ToolNames } from "./runs/engines.ts";
import type { FileService } from "./runs/file_service.ts";
import type { NativeEngine } from "./runs/native/native_engine.ts";
import { NativeRuns } from "./runs/native/native_runs.ts";
import { ScriptPackages } from "./runs/packages/script_packages.ts";
import { RunChanges } from "./runs/run_changes.ts";
import { type MachineOfRun, RunControl } from "./runs/run_control.ts";
import { RunSecrets } from "./runs/run_secrets.ts";
import { RunSpans, TracedDispatcher } from "./runs/run_spans.ts";
import { RunViewer } from "./runs/run_viewer.ts";
import { Runner } from "./runs/runner.ts";
import { Sessions } from "./runs/sessions.ts";
import { localTimeZone } from "./runs/time_zone.ts";
import type { SandboxConfig } from "./sandbox/config.ts";
import type { HeadStart } from "./sandbox/head_start.ts";
import type { NpmOptions } from "./sandbox/npm/npm_imports.ts";
import { Sandboxes } from "./sandbox/sandboxes.ts";
import type { Registry } from "./tool/registry.ts";

interface KernelOptions {
  config: { code_execution: CodeExecutionConfig; sandbox: SandboxConfig; journal: JournalConfig };
  home: string;
  cacheDir: string;
  /** The variable `TZ`, which commands get too. */
  timeZone?: string;
  headStart?: HeadStart;
  /** Every step of the store's schema, including the tables of apps and toolsets. */
  migrations: readonly string[];
  registry: Registry;
  toolNames: ToolNames;
  gate: Gate;
  bridge: Bridge;
  nativeEngine: NativeEngine;
  loadNpmBundler: NpmOptions["loadBundler"];
  files: FileService;
  findProgram: FindProgram;
  machineOfRun: MachineOfRun;
  secrets: Secrets;
  notify: Notify;
  /** Absent while tracing is off. */
  tracer?: Tracer;
}

/**
 * The parts that run scripts and tool calls, and record them. Everything else is built on top of these.
 * Disposing of the kernel stops its runs, then its processes, then its store.
 */
export class Kernel implements AsyncDisposable {
  readonly registry: Registry;
  readonly secrets: Secrets;
  readonly tracer?: Tracer;
  readonly envFiles: EnvFiles;
  readonly runSecrets: RunSecrets;
  readonly store: Store;
  readonly journal: Journal;
  readonly reaper: Reaper;
  readonly confinement: Confinement;
  readonly sandboxes: Sandboxes;
  readonly dispatcher: Dispatcher;
  readonly sessions: Sessions;
  readonly runner: Runner;
  readonly control: RunControl;
  readonly viewer: RunViewer;
  readonly changes: RunChanges;
  readonly #parts = new AsyncDisposableStack();

  constructor(options: KernelOptions) {
    const { config, home, cacheDir, migrations, registry, toolNames, gate, bridge, nativeEngine, files } = options;
    const { headStart, findProgram, machineOfRun, loadNpmBundler: loadBundler, secrets, notify } = options;
    this.registry = registry;
    this.secrets = secrets;
    this.tracer = options.tracer;

    this.store = this.#parts.use(new Store(home, config.journal, migrations));
    this.journal = this.#parts.use(new Journal(this.store, home, config.journal, notify));
    const folder = this.#parts.use(headStart?.folder ?? new PipesFolder(cacheDir));
    this.reaper = this.#parts.use(new Reaper(folder.path));
    this.confinement = this.#parts.use(new Confinement(cacheDir, this.reaper));
    this.sandboxes = this.#parts.use(
      new Sandboxes({ config: config.sandbox, cacheDir, headStart, folder, reaper: this.reaper, notify }),
    );
    this.envFiles = new EnvFiles(secrets);
    this.runSecrets = new RunSecrets(this.journal.index, secrets, this.envFiles);
    const runSpans = this.tracer && new RunSpans(this.tracer, this.journal.index);
    const dispatcherParts = [registry, gate, secrets, this.envFiles] as const;
    this.dispatcher = runSpans
      ? new TracedDispatcher(runSpans, ...dispatcherParts)
      : new Dispatcher(...dispatcherParts);
    this.sessions = this.#parts.use(new Sessions(this.sandboxes, this.store, config.code_execution));

    const { sandboxes, sessions, dispatcher, journal, envFiles, runSecrets } = this;
    const native = new NativeRuns(nativeEngine, config.code_execution, sandboxes.maxQueue);
    const packages = this.#parts.use(
      new ScriptPackages({ config: config.sandbox, home, cacheDir, sandboxes, dispatcher, findProgram, notify }),
    );
    this.runner = this.#parts.use(
      new Runner({
        config: config.code_execution,
        toolNames,
        sandboxes,
        sessions,
        npm: { config: config.sandbox, cacheDir, env: () => Deno.env.toObject(), loadBundler, notify },
        native,
        packages,
        bridge,
        dispatcher,
        journal,
        files,
        secrets,
        runSecrets,
        runSpans,
        timeZone: localTimeZone(options.timeZone),
      }),
    );
    this.control = new RunControl(journal, this.runner, registry, machineOfRun);
    this.viewer = new RunViewer(journal, files, secrets, runSecrets);
    this.changes = new RunChanges({
      files,
      journal,
      control: this.control,
      machineOfRun,
      toolNames,
      secrets,
      envFiles,
      runSecrets,
      notify,
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#parts.disposeAsync();
  }
}
