import { ConfigError } from "./config/config_error.ts";
import { nearest } from "./nearest.ts";
import type { Selection } from "./scope.ts";
import type { Service } from "./service.ts";
import { changesTheWorld, type Tool } from "./tool.ts";

/** Not a toolset but a filter on the rest of its list. */
export const SAFE = "safe";
const EVERYTHING = ["all", "*"];

export interface Registered {
  tool: Tool;
  toolset: string;
}

/** Every tool that a runtime has, and the names by which a list can ask for them. */
export class Registry {
  readonly services: Map<string, Service> = new Map();
  readonly #tools = new Map<string, Registered>();
  readonly #toolsets = new Map<string, Tool[]>();
  readonly #groups: ReadonlyMap<string, readonly string[]>;

  /** A group, such as a platform preset, is a name for a list of other names. */
  constructor(groups: Readonly<Record<string, readonly string[]>>) {
    this.#groups = new Map(Object.entries(groups));
  }

  get toolsets(): ReadonlyMap<string, readonly Tool[]> {
    return this.#toolsets;
  }

  get tools(): ReadonlyMap<string, Registered> {
    return this.#tools;
  }

  /** Adds all of the tools, or none: a tool never shadows another. */
  add(toolset: string, tools: readonly Tool[]): void {
    tools.forEach(({ name }, index) => {
      const repeated = tools.findIndex((other) => other.name === name) < index;
      const holder = repeated ? toolset : this.#tools.get(name)?.toolset;
      if (holder) throw new ConfigError(`The toolset ${holder} already has a tool named ${name}. Rename one of them.`);
    });

    for (const tool of tools) this.#tools.set(tool.name, { tool, toolset });
    this.#toolsets.set(toolset, [...this.#toolsets.get(toolset) ?? [], ...tools]);
  }

  /** What is wrong with a name in a toolset list, if anything is. */
  objectionTo(name: string): string | undefined {
    const known = [SAFE, ...EVERYTHING, ...this.#groups.keys(), ...this.#toolsets.keys(), ...this.#tools.keys()];
    if (known.includes(name)) return undefined;

    return `No toolset, preset or tool is named "${name}". The nearest names are: ${nearest(name, known).join(", ")}.`;
  }

  /** The tools that a list of toolsets, presets and tool names stands for, with `extra` and without `except`. */
  select(names: readonly string[], { extra = [], except = [] }: SelectOptions = {}): Selection {
    const wanted = this.#flatten(names);
    const safe = wanted.delete(SAFE);
    if (safe && wanted.size === 0) wanted.add("all");
    for (const name of extra) wanted.add(name);

    const barred = new Set(this.#toolsIn(this.#flatten(except)));
    const tools = this.#toolsIn(wanted)
      .filter((tool) => !barred.has(tool) && !(safe && changesTheWorld(tool.effects)));

    return { tools: new Map(tools.map((tool) => [tool.name, tool])), safe, named: wanted };
  }

  /** Those of a selection's tools that a list also stands for. */
  narrow(selection: Selection, names: readonly string[]): Selection {
    const { tools, safe, named } = this.select(names);
    const shared = Array.from(tools).filter(([name]) => selection.tools.has(name));

    return { tools: new Map(shared), safe: safe || selection.safe, named };
  }

  /** The toolsets and tools that a list names, directly or through its groups. */
  #flatten(names: readonly string[], seen = new Set<string>()): Set<string> {
    const flat = new Set<string>();

    for (const name of names) {
      if (seen.has(name)) continue;
      seen.add(name);

      const members = this.#groups.get(name);
      for (const member of members ? this.#flatten(members, seen) : [name]) flat.add(member);
    }
    return flat;
  }

  #toolsIn(names: ReadonlySet<string>): Tool[] {
    const everything = EVERYTHING.some((name) => names.has(name));

    return Array.from(this.#tools.values())
      .filter(({ tool, toolset }) => everything || names.has(toolset) || names.has(tool.name))
      .map(({ tool }) => tool);
  }
}

interface SelectOptions {
  extra?: readonly string[];
  except?: readonly string[];
}
