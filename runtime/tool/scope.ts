import type { Model } from "../apps/agent/model.ts";
import type { PromptHandler } from "../policy/prompt.ts";
import type { RunResult, ScriptRequest } from "../runs/script.ts";
import type { Tenant } from "../sandbox/pool.ts";
import type { MachineInfo } from "./machine_info.ts";
import type { Tool, ToolContext } from "./tool.ts";
import type { ToolSource } from "./tool_sources.ts";

/** The tools that a scope may call. */
export interface EnabledTools {
  /** A new map whenever the tools have changed, as those of an MCP server can. */
  readonly tools: ReadonlyMap<string, Tool>;
  /** Whether `safe` was in the list: nothing may then write, execute or ask. */
  readonly safe: boolean;
  /** The toolsets and tools that the list named, as against those that `all` or `safe` swept in. */
  readonly named: ReadonlySet<string>;
  /** Whether it may have tools from this source, and so may start it. */
  readonly reaches: (source: ToolSource) => boolean;
}

/** Whom work is done for: an embedder, or an API token. */
export interface Principal {
  /** Runs belong to this name. */
  readonly owner: string;
  /** A folder of this machine. */
  readonly workspace: string;
  readonly machine: MachineInfo;
  readonly enabled: EnabledTools;
  /** Whether a sandbox process may serve more than one of its runs. */
  readonly reuse: boolean;
  /** A trust domain that it shares with others, as the rows of a batch do. By default it has its own. */
  readonly domain?: string;
  /** A pool of sandboxes to use in place of the common one. */
  readonly pool?: string;
  /** Set for a row of a batch. `root` contains every row's workspace, so that one process can serve all their files. */
  readonly batch?: { readonly root: string };
  /** How long its background processes last, if longer than their scope: until the runtime closes, or past that. */
  readonly keepsProcesses?: "runtime" | "always";
  /** The model at work, if one is. */
  readonly model?: Model;
  /** The id of the chat that the work is part of, if it is. */
  readonly chat?: string;
  /** Where its owner reads messages, as a target of `send_message`, if it came by way of a chat platform. */
  readonly origin?: string;
  /** The scopes that delegated this work, outermost first. */
  readonly ancestors?: readonly Scope[];
}

/** A list of names that selects the same tools again. */
export function listOf({ named, safe }: EnabledTools): string[] {
  // Alone, `safe` would stand for every tool that is safe.
  return safe && named.size > 0 ? [...named, "safe"] : [...named];
}

/** A script can control later runs in its process, so those must have the same owner and no more rights. */
export function tenantOf({ owner, workspace, enabled, reuse, domain, pool, batch }: Principal): Tenant {
  const own = () => JSON.stringify([owner, workspace, listOf(enabled)]);
  return { domain: domain ?? own(), reuse, pool, isBulk: batch !== undefined };
}

export type ScriptRunner = (script: ScriptRequest, context: ToolContext) => Promise<RunResult>;

/** Everything that belongs to one run, or to one runtime's direct calls. Closing a scope frees all of it. */
export class Scope implements AsyncDisposable {
  readonly principal: Principal;
  /** An absolute path on this machine. On the local backend, it is the site's workspace too. */
  readonly workspace: string;
  /** Where the terminal and the file tools work. */
  readonly machine: MachineInfo;
  readonly enabled: EnabledTools;
  /** Who answers when a call needs approval. */
  readonly onPrompt: PromptHandler;
  /** How `execute_code` runs a script, if not as a part of this scope. */
  readonly runScript?: ScriptRunner;

  /**
   * JSON data that tools carry from call to call, such as the shell's directory. It is written to the journal, so it
   * must hold no secret that the caller has not seen. Replace a value to change it.
   */
  readonly state: Map<string, unknown> = new Map();

  /** Set for good once a tool keeps something here that the journal lacks: what that is, such as "a browser". */
  outsideState?: string;

  /** Set for good once it has started a background process that will end with it. */
  hasProcesses = false;

  /** How many of its calls wait for someone's answer. A scope that waits is not idle. */
  waitingCalls = 0;

  readonly #resources = new Map<object, AsyncDisposable>();

  constructor(principal: Principal, onPrompt: PromptHandler, runScript?: ScriptRunner) {
    this.principal = principal;
    this.workspace = principal.workspace;
    this.machine = principal.machine;
    this.enabled = principal.enabled;
    this.onPrompt = onPrompt;
    this.runScript = runScript;
  }

  /** The live thing that this scope holds for `owner`, made on first use and disposed of with the scope. */
  resource<Resource extends AsyncDisposable>(owner: object, create: () => Resource): Resource {
    if (!this.#resources.has(owner)) this.#resources.set(owner, create());
    return this.#resources.get(owner) as Resource;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using stack = new AsyncDisposableStack();
    for (const resource of this.#resources.values()) stack.use(resource);
    this.#resources.clear();
  }
}
