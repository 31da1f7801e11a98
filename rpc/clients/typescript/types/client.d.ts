/// <reference lib="esnext.disposable" />

import type { Episode, EpisodeOptions } from "./episodes.d.ts";
import type { ModelTools } from "./model_tools.d.ts";
import type { Run, RunDetail, RunDiff, RunPage, RunStatus, RunUndo } from "./runs.d.ts";
import type { AnySchemas, RunHandlers, Tools } from "./tools.d.ts";
import type { Files, Workspace, Workspaces } from "./workspaces.d.ts";

interface ConnectionOptions {
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** How long to keep trying while the server is unreachable or busy. The default is 60. */
  reconnectSeconds?: number;
}

export interface ConnectOptions extends ConnectionOptions {
  /** The default is `TALARIA_URL`, or `http://127.0.0.1:8642`. */
  url?: string | URL;
  /** The default is `TALARIA_TOKEN`. */
  token?: string;
}

export interface StartOptions extends ConnectionOptions {
  /** The folder that tools work in. The default is the current one. */
  workspace?: string;
  /** The folder with the config and the journal. The default is `TALARIA_HOME`, or `~/.talaria`. */
  home?: string;
  configFile?: string;
  /** A desktop client's config file, whose MCP servers are added. */
  serversFile?: string;
  /** The preset whose toolsets are enabled. */
  platform?: string;
  /** The built-in toolsets to enable instead of the preset's. */
  toolsets?: readonly string[];
  /** Added to the server's environment. */
  env?: Record<string, string>;
  /** The `talaria` command, as a program and its first arguments. The default is the package's own. */
  command?: readonly string[];
  /** Gets the server's warnings and progress, which otherwise go to stderr. */
  onNotice?: (notice: Notice) => void;
  /** Aborts the start. It has no effect afterwards. */
  signal?: AbortSignal;
}

export interface Notice {
  level: "warning" | "progress";
  message: string;
}

export interface ExecuteOptions<Schemas = AnySchemas> extends RunHandlers {
  code: string;
  /** The default is `python`. */
  language?: "python" | "javascript" | "typescript";
  /** Your own functions, which the script calls as `tools.NAME`. */
  tools?: Tools<Schemas>;
  /** Data that the script finds in `inputs`. */
  inputs?: Record<string, unknown>;
  /** In seconds. */
  timeout?: number;
  /** Runs that give the same name share their variables. */
  session?: string;
  /** Empty the session first. */
  reset?: boolean;
  /** Unless the run succeeds, put the workspace back as it was. */
  atomic?: boolean;
  engine?: "auto" | "wasm" | "native";
  packages?: readonly string[];
  /** Narrows the token's built-in tools for this run. */
  toolsets?: readonly string[];
  /** Gives the run a new workspace with these files. */
  files?: Files;
  workspace?: Workspace | string;
  metadata?: Record<string, string>;
  webhookUrl?: string;
  /** The W3C trace context that the run's spans join. The default is that of OpenTelemetry's active span. */
  traceparent?: string;
}

export interface AttachOptions<Schemas = AnySchemas> extends RunHandlers {
  tools?: Tools<Schemas>;
  /** Make again the calls that an earlier process may have made. Otherwise they fail with `outcome_unknown`. */
  retry?: boolean;
}

/** These apply to each of the model's scripts, and take the place of its own arguments of the same names. */
export interface ModelToolsOptions<Schemas = AnySchemas> extends Omit<ExecuteOptions<Schemas>, "code"> {
  /** Whether the model is sent the pictures that its scripts display. Pass `false` for a model without vision. */
  images?: boolean;
  /** Gets the whole result of each run. */
  onRun?: (run: Run) => unknown;
}

export interface RunQuery {
  status?: RunStatus;
  metadata?: Record<string, string>;
  /** A part of a run's title, or the start of its id. */
  search?: string;
  limit?: number;
  cursor?: string | null;
  signal?: AbortSignal;
}

export interface Runs {
  /** The token's runs, newest first. */
  list(query?: RunQuery): Promise<RunPage>;
  get(id: string): Promise<RunDetail>;
  /** Like `attach`, but it also continues a run that was cancelled or, with `retry`, failed with `outcome_unknown`. */
  resume<Schemas = AnySchemas>(id: string, options?: AttachOptions<Schemas>): Promise<Run>;
  cancel(id: string): Promise<Run>;
  diff(id: string): Promise<RunDiff>;
  undo(id: string, options?: { force?: boolean }): Promise<RunUndo>;
  delete(id: string): Promise<void>;
}

export interface Client extends AsyncDisposable {
  readonly url: string;
  readonly token: string;
  readonly runs: Runs;
  readonly workspaces: Workspaces;

  /** Runs a script to its end. It does not throw if the script fails, so check `status`. */
  execute<Schemas = AnySchemas>(options: ExecuteOptions<Schemas>): Promise<Run>;
  /** Takes over a run that was started elsewhere, and serves its calls until it ends. */
  attach<Schemas = AnySchemas>(runId: string, options?: AttachOptions<Schemas>): Promise<Run>;
  /** `execute_code`, over your functions, as a tool for a model's SDK. */
  modelTools<Schemas = AnySchemas>(options?: ModelToolsOptions<Schemas>): Promise<ModelTools>;
  /** Sets a row of a dataset up, for a model that you sample yourself. */
  episode(options: EpisodeOptions): Promise<Episode>;
  /** Closes the connections, and stops a private server. Work in progress throws the error `closed`. */
  close(): Promise<void>;
}
