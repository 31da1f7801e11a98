import { untilAborted } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";

export const EVERYTHING: readonly string[] = ["all", "*"];

/** A toolset whose tools are known only once something outside has answered. It registers them itself. */
export interface ToolSource {
  readonly toolset: string;
  /** How the name of each of its tools starts. */
  readonly prefix: string;
  /** Resolves once its tools are registered, or rejects with the `ToolError` "unavailable". */
  load(): Promise<void>;
  /** Resolves once it has loaded or failed, or has had as long as a listing of tools should wait. Never rejects. */
  settle(): Promise<void>;
}

/** The part of `EnabledTools` that says which sources may be started. */
interface Wants {
  reaches(source: ToolSource): boolean;
}

/** None is started until one of its tools is called or a listing is wanted, and a call waits for no other. */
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

  /** Whether a selection may turn out to have a tool that it does not have yet. */
  mayOffer(enabled: Wants, name: string): boolean {
    const source = this.of(name);
    return source !== undefined && enabled.reaches(source);
  }

  /** Comes before a call to a tool that a selection does not have. */
  async loadFor(enabled: Wants, name: string, signal: AbortSignal): Promise<void> {
    const source = this.of(name);
    if (!source) return;

    if (enabled.reaches(source)) return await untilAborted(source.load(), signal);
    throw new ToolError(
      "not_enabled",
      `${name} is not enabled: add its toolset, ${source.toolset}, to the toolsets in use.`,
    );
  }

  /** Comes before a listing of a selection's tools. */
  async discover(enabled: Wants, signal?: AbortSignal): Promise<void> {
    const wanted = this.#sources.filter((source) => enabled.reaches(source));
    if (wanted.length === 0) return;

    const settling = Promise.all(wanted.map((source) => source.settle()));
    await (signal ? untilAborted(settling, signal) : settling);
  }
}

/** Whether a flat list of names asks for any of a source's tools. */
export function asksFor(names: ReadonlySet<string>, { toolset, prefix }: ToolSource): boolean {
  return names.values().some((name) => name === toolset || EVERYTHING.includes(name) || name.startsWith(prefix));
}
