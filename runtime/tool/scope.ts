import type { Tenant } from "../sandbox/sandboxes.ts";
import type { MachineInfo } from "./machine_info.ts";
import type { PromptHandler } from "./prompt.ts";
import type { RowState } from "./row_state.ts";
import type { ToolSource } from "./tool_sources.ts";
import type { ToolSchema, UserTool } from "./user_tool.ts";

/** A tool without its implementation. The dispatcher finds that in the registry. */
export interface ListedTool extends Omit<UserTool, "intent" | "run"> {
  /** Replaces `description` for a model, given the tools that its scripts can call: ours, and its caller's. */
  describeWithTools?(tools: readonly ToolSchema[], callerTools?: readonly ToolSchema[]): string;
  /** Text for the system prompt of a model that has this tool, such as what the tool has stored. */
  briefing?(scope: Scope): Promise<string | undefined>;
  /** What the tool keeps in the scope, for a model whose earlier messages are being replaced by a summary. */
  reminder?(scope: Scope): string | undefined;
  /** Prepares the tool for a row that has it among `tools`. Tools that share this function are prepared by one call. */
  setUpRow?(row: RowState, tools: readonly ListedTool[], signal: AbortSignal): Promise<void>;
  /** Other spellings of arguments, mapped to the schema's own. `null` accepts an argument and ignores it. */
  aliases?: Readonly<Record<string, string | null>>;
  /** Its `intent` tells which calls only read. It stays enabled under `safe`, where the policy denies the other calls. */
  isPartlySafe?: boolean;
  /** Its paths and commands are those of the scope's machine, which is connected to before `intent` is called. */
  usesMachine?: boolean;
  /** With `usesMachine`: whether this call has such paths or commands. If not, it works while the machine is down. */
  needsMachine?(args: unknown): boolean;
  /** For a tool that was declared in JSON Schema: shown in place of what `input` and `output` would give. */
  jsonSchemas?: Pick<ToolSchema, "input_schema" | "output_schema">;
  /** `false` keeps scripts from calling it. */
  scriptable?: boolean;
}

/** The tools that a scope may call. */
export interface EnabledTools {
  /** A new map whenever the tools have changed, as those of an MCP server can. */
  readonly tools: ReadonlyMap<string, ListedTool>;
  /** Whether the list had `safe`, under which no call may write, execute or prompt. */
  readonly safe: boolean;
  /** The toolsets and tools that the list named, without those that `all` or `safe` added. */
  readonly named: ReadonlySet<string>;
  /** Whether the tools of this source are enabled, so that the source may be started. */
  readonly includesSource: (source: ToolSource) => boolean;
}

/** Whom work is done for, such as an embedder or an API token. */
export interface Principal {
  /** Runs belong to this name. */
  readonly owner: string;
  /** A folder on the host. */
  readonly workspace: string;
  readonly machine: MachineInfo;
  readonly enabled: EnabledTools;
  /** A trust domain shared with other principals, such as the rows of a batch. By default it has its own. */
  readonly domain?: string;
  /** Set if its scripts are all Talaria's own. They then share processes even without `sandbox.reuse`. */
  readonly isTrusted?: boolean;
  /** Set for work that a script may be waiting for, so that its runs do not queue behind that script. */
  readonly group?: string;
  /** Set for a row of a batch. `root` contains every row's workspace, so that one process can serve all their files. */
  readonly batch?: { readonly root: string; readonly row: RowState };
  /** Lets background processes outlive their scope: until the runtime closes, or beyond that. */
  readonly keepsProcesses?: "runtime" | "always";
  /** For work that came from a chat platform: that chat, as a target of `send_message`. */
  readonly origin?: string;
  /** The scopes that delegated this work, outermost first. */
  readonly ancestors?: readonly Scope[];
  /** Throws a `ToolError` to refuse a new run. It is called in the transaction that records the run. */
  readonly admitRun?: () => void;
}

/** A toolset list that selects the same tools again. */
export function listOf({ named, safe }: EnabledTools): string[] {
  // On its own, `safe` would select every safe tool.
  return safe && named.size > 0 ? [...named, "safe"] : [...named];
}

/** A script can control later runs in a reused process, so those must have the same owner and no more rights. */
export function tenantOf({ owner, workspace, enabled, domain, group, isTrusted }: Principal): Tenant {
  return { owner, group, isTrusted, domain: () => domain ?? JSON.stringify([owner, workspace, listOf(enabled)]) };
}

interface ScopeResource extends AsyncDisposable {
  closingNote?(): Promise<string | undefined>;
}

/** Everything that belongs to one run, or to one runtime's direct calls. Closing a scope frees all of it. */
export class Scope implements AsyncDisposable {
  readonly principal: Principal;
  /** An absolute path on the host. On the local backend, it is also the machine's workspace. */
  readonly workspace: string;
  /** Where the terminal and the file tools work. */
  readonly machine: MachineInfo;
  readonly enabled: EnabledTools;
  /** Who answers when a call needs approval. */
  readonly onPrompt: PromptHandler;

  /**
   * JSON data that tools carry from call to call, such as the shell's directory. It is written to the journal, so it
   * must hold no secret that the caller has not seen. Replace a value to change it.
   */
  readonly state: Map<string, unknown> = new Map();

  /**
   * Names something that a tool keeps here and the journal cannot restore, such as "a browser". It is never cleared.
   */
  outsideState?: string;

  /** Whether the scope has ever started a background process that will end with it. */
  hasProcesses = false;

  /**
   * The tools that the run's caller has declared. They are kept apart from `enabled`, where a name such as "terminal"
   * stands for rights, and which child agents and scheduled jobs inherit.
   */
  callerTools?: ReadonlyMap<string, ListedTool>;

  /** Why the host last stopped one of its runs. A run's own error may be anything that its script has made up. */
  stopReason?: string;

  /**
   * Present once a model makes calls here. A tool that cuts a stream in a result for that model adds both texts, so
   * that the whole one can be saved.
   */
  wholeOutputs?: { cut: string; whole: string }[];

  /** The real path of the file that its run's script came from. */
  scriptPath?: string;

  /** Reads the next part of that script's stdin. A resumed run has only what is in its journal. */
  readStdin?: () => Promise<unknown>;

  /** How many of its calls wait for someone's answer. A scope that waits is not idle. */
  waitingCalls = 0;

  readonly #resources = new Map<object, ScopeResource>();

  constructor(principal: Principal, onPrompt: PromptHandler) {
    this.principal = principal;
    this.workspace = principal.workspace;
    this.machine = principal.machine;
    this.enabled = principal.enabled;
    this.onPrompt = onPrompt;
  }

  /** The resource that this scope holds for `owner`. It is created on first use, and disposed of with the scope. */
  resource<Resource extends ScopeResource>(owner: object, create: () => Resource): Resource {
    if (!this.#resources.has(owner)) this.#resources.set(owner, create());
    return this.#resources.get(owner) as Resource;
  }

  /** How to get a toolset that a call has asked for in vain, to follow the words "is not enabled:". */
  explainMissing(toolset: string): string {
    return `add its toolset, ${toolset}, to the toolsets in use`;
  }

  /** What closing the scope now would end, in words for its script's stderr. */
  async closingNotes(): Promise<string[]> {
    const notes = await Promise.all(Array.from(this.#resources.values(), (resource) => resource.closingNote?.()));
    return notes.filter((note) => note !== undefined);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using stack = new AsyncDisposableStack();
    for (const resource of this.#resources.values()) stack.use(resource);
    this.#resources.clear();
  }
}
