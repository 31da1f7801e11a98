import { untilAborted } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";

export const EVERYTHING: readonly string[] = ["all", "*"];

/** A toolset, such as an MCP server's, whose tools are known only once it has loaded. It registers them itself. */
export interface ToolSource {
  readonly toolset: string;
  /** How the name of each of its tools starts. */
  readonly prefix: string;
  /** Whether it has ever registered its tools. */
  readonly hasLoaded: boolean;
  /** Resolves once its tools are registered, or rejects with the `ToolError` "unavailable". */
  load(): Promise<void>;
  /** Resolves once the source has loaded, failed, or taken longer than a listing should wait. Never rejects. */
  settle(): Promise<void>;
}

/** The part of `EnabledTools` that says which sources may be started. */
interface SourceFilter {
  includesSource(source: ToolSource): boolean;
}

/** A source starts only when one of its tools is called or listed. A call waits for its own source alone. */
export class ToolSources {
  readonly #sources: ToolSource[] = [];

  get toolsets(): string[] {
    return this.#sources.map(({ toolset }) => toolset);
  }

  add(source: ToolSource): void {
    this.#sources.push(source);
  }

  /** The source that a tool of this name would come from. */
  of(name: string): ToolSource | undefined {
    const candidates = this.#sources.filter(({ prefix }) => name.startsWith(prefix));
    return candidates.sort((a, b) => b.prefix.length - a.prefix.length)[0];
  }

  /** Whether this is the toolset of an enabled source that has not loaded yet. */
  isPending(enabled: SourceFilter, toolset: string): boolean {
    return this.#sources.some((source) =>
      source.toolset === toolset && !source.hasLoaded && enabled.includesSource(source)
    );
  }

  /** Whether a source that has not loaded yet might add this tool to the enabled ones. */
  mayOffer(enabled: SourceFilter, name: string): boolean {
    const source = this.of(name);
    return source !== undefined && enabled.includesSource(source);
  }

  /** Loads the source that this tool would come from. Throws if that source is not enabled. */
  async loadFor(enabled: SourceFilter, name: string, signal: AbortSignal): Promise<void> {
    const source = this.of(name);
    if (!source) return;

    if (enabled.includesSource(source)) return await untilAborted(source.load(), signal);
    throw new ToolError(
      "not_enabled",
      `${name} is not enabled: add its toolset, ${source.toolset}, to the toolsets in use.`,
    );
  }

  /** Loads every enabled source, so that its tools can be listed. */
  async discover(enabled: SourceFilter, signal?: AbortSignal): Promise<void> {
    const wanted = this.#sources.filter((source) => enabled.includesSource(source));
    if (wanted.length === 0) return;

    const settling = Promise.all(wanted.map((source) => source.settle()));
    await (signal ? untilAborted(settling, signal) : settling);
  }
}

/** Whether a flat list of names asks for any of a source's tools. */
export function asksFor(names: ReadonlySet<string>, { toolset, prefix }: ToolSource): boolean {
  return names.values().some((name) => name === toolset || EVERYTHING.includes(name) || name.startsWith(prefix));
}
