import { ConfigError } from "../config/config_error.ts";
import { nearest } from "../lib/nearest.ts";
import type { EnabledTools, ListedTool } from "./scope.ts";
import { hasSideEffects, type InternalTool, type Tool } from "./tool.ts";
import { asksFor, EVERYTHING, type ToolSource, ToolSources } from "./tool_sources.ts";

/** Not a toolset, but a filter on the rest of its list. */
export const SAFE = "safe";

export interface Registered {
  tool: Tool;
  toolset: string;
  replaceable: boolean;
}

/** Every tool that a runtime has, and the names by which a list can ask for them. */
export class Registry {
  readonly internalTools: Map<string, InternalTool> = new Map();
  readonly sources: ToolSources = new ToolSources();
  readonly #tools = new Map<string, Registered>();
  readonly #toolsets = new Map<string, Tool[]>();
  /** Toolsets that `all` and `safe` do not include. */
  readonly onlyByName: Set<string> = new Set();
  readonly #groups: Map<string, readonly string[]>;
  /** Changes whenever the tools do. */
  #version = 0;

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

  /** Adds all of the tools, or none. A tool can take another's name only if that one was added as `replaceable`. */
  add(toolset: string, tools: readonly Tool[], { replaceable = false } = {}): void {
    const seen = new Set<string>();
    for (const { name } of tools) {
      const held = this.#tools.get(name);
      const holder = seen.has(name) ? toolset : !held?.replaceable && held?.toolset;
      seen.add(name);
      if (holder) throw new ConfigError(`The toolset ${holder} already has a tool named ${name}. Rename one of them.`);
    }

    for (const tool of tools) {
      const former = this.#tools.get(tool.name)?.toolset;
      if (former) this.#toolsets.set(former, this.#toolsets.get(former)!.filter(({ name }) => name !== tool.name));
      this.#tools.set(tool.name, { tool, toolset, replaceable });
    }
    this.#toolsets.set(toolset, [...this.#toolsets.get(toolset) ?? [], ...tools]);
    this.#version++;
  }

  /** Replaces a toolset's tools. Every `EnabledTools` from this registry sees the change. */
  replace(toolset: string, tools: readonly Tool[]): void {
    for (const { name } of this.#toolsets.get(toolset) ?? []) this.#tools.delete(name);
    this.#toolsets.set(toolset, []);
    this.#version++;
    this.add(toolset, tools);
  }

  addGroup(name: string, members: readonly string[]): void {
    this.#groups.set(name, members);
  }

  /** An error message, if a toolset list may not have this name. */
  problemWithName(name: string): string | undefined {
    if (this.#tools.has(name) || this.#toolsets.has(name) || this.sources.of(name)) return undefined;

    const known = [SAFE, ...EVERYTHING, ...this.#groups.keys(), ...this.#toolsets.keys(), ...this.#tools.keys()];
    if (known.includes(name)) return undefined;

    return `No toolset, preset or tool is named "${name}". The nearest names are: ${nearest(name, known).join(", ")}.`;
  }

  /** The tools that a list of toolsets, presets and tool names stands for, with `extra` and without `except`. */
  select(names: readonly string[], { extra = [], except = [] }: SelectOptions = {}): EnabledTools {
    const wanted = this.#flatten(names);
    const safe = wanted.delete(SAFE);
    if (safe && wanted.size === 0) wanted.add("all");
    for (const name of extra) wanted.add(name);

    const unwanted = this.#flatten(except);
    for (const name of unwanted) wanted.delete(name);

    const includesSource = (source: ToolSource) =>
      asksFor(wanted, source) && ![source.toolset, ...EVERYTHING].some((name) => unwanted.has(name));

    return this.#enabled({ safe, named: wanted, includesSource }, () => {
      const excluded = new Set(this.#toolsIn(unwanted));
      return this.#toolsIn(wanted, this.onlyByName).filter((tool) => !excluded.has(tool));
    });
  }

  /** The enabled tools that a list also selects. */
  narrow(enabled: EnabledTools, names: readonly string[]): EnabledTools {
    const other = this.select(names);
    const includesSource = (source: ToolSource) => enabled.includesSource(source) && other.includesSource(source);

    // These names are stored. Whoever resumes the work may have more tools, so they must not select any extra.
    const named = new Set([...this.#namedInBoth(other, enabled), ...this.#namedInBoth(enabled, other)]);

    return this.#enabled({ safe: other.safe || enabled.safe, named, includesSource }, () => {
      const own = enabled.tools;
      return [...other.tools.values()].filter(({ name }) => own.has(name));
    });
  }

  /** Narrows to a preset's tools, if there is such a preset. */
  limitTo(preset: string, enabled: EnabledTools): EnabledTools {
    return this.#groups.has(preset) ? this.narrow(enabled, [preset]) : enabled;
  }

  /** The names of `one` that the other also has, directly or through a toolset or `all`. */
  #namedInBoth(one: EnabledTools, { named }: EnabledTools): string[] {
    const hasEverything = EVERYTHING.some((name) => named.has(name));

    return Array.from(one.named).filter((name) => {
      const toolset = this.#tools.get(name)?.toolset ?? this.sources.of(name)?.toolset ?? name;
      return named.has(name) || named.has(toolset) || (hasEverything && !this.onlyByName.has(toolset));
    });
  }

  /** `choose` is called again whenever the registry's tools have changed. */
  #enabled(rest: Omit<EnabledTools, "tools">, choose: () => ListedTool[]): EnabledTools {
    let chosen: { version: number; tools: EnabledTools["tools"] } | undefined;

    const current = () => {
      if (chosen?.version !== this.#version) {
        const tools = rest.safe ? choose().flatMap(safeVersionOf) : choose();
        chosen = { version: this.#version, tools: new Map(tools.map((tool) => [tool.name, tool])) };
      }
      return chosen.tools;
    };
    return Object.defineProperty(rest, "tools", { get: current, enumerable: true }) as EnabledTools;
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

  #toolsIn(names: ReadonlySet<string>, onlyByName?: ReadonlySet<string>): Tool[] {
    const everything = EVERYTHING.some((name) => names.has(name));

    return Array.from(this.#tools.values())
      .filter(({ tool, toolset }) =>
        (everything && !onlyByName?.has(toolset)) || names.has(toolset) || names.has(tool.name)
      )
      .map(({ tool }) => tool);
  }
}

/** The tool as it is listed under `safe`: unchanged, without its side effects, or not at all. */
function safeVersionOf(tool: ListedTool): ListedTool[] {
  if (!hasSideEffects(tool.effects)) return [tool];
  if (!tool.isPartlySafe) return [];

  const effects = tool.effects.filter((effect) => !hasSideEffects([effect]));
  return [Object.create(tool, { effects: { value: effects } })];
}

interface SelectOptions {
  extra?: readonly string[];
  except?: readonly string[];
}
