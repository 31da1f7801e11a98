import type { Asker } from "./policy/asker.ts";
import type { Tool } from "./tool.ts";

/** The tools that a scope may call. */
export interface Selection {
  readonly tools: ReadonlyMap<string, Tool>;
  /** Whether `safe` was in the list: nothing may then write, execute or ask. */
  readonly safe: boolean;
  /** The toolsets and tools that the list named, as against those that `all` or `safe` swept in. */
  readonly named: ReadonlySet<string>;
}

/** Everything that belongs to one run, or to one runtime's direct calls. Closing a scope frees all of it. */
export class Scope implements AsyncDisposable {
  /** An absolute path. Relative paths in tool calls resolve against it. */
  readonly workspace: string;
  readonly selection: Selection;
  /** Who answers when a call needs approval. */
  readonly asker: Asker;

  /**
   * JSON data that tools carry from call to call, such as the shell's directory. It is written to the journal, so it
   * must hold no secret that the caller has not seen. Replace a value to change it.
   */
  readonly state: Map<string, unknown> = new Map();

  readonly #resources = new Map<object, AsyncDisposable>();

  constructor(workspace: string, selection: Selection, asker: Asker) {
    this.workspace = workspace;
    this.selection = selection;
    this.asker = asker;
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
