import type { McpServerConfig } from "../../backends/mcp/config.ts";
import { lettersOf, nearest, resembles } from "../../runtime/lib/nearest.ts";
import { hasWildcard, matchesWildcard } from "../../runtime/policy/patterns.ts";

function excludedBy({ tools, excludeTools, disabledTools }: McpServerConfig): string[] {
  return [...tools.exclude, ...excludeTools, ...disabledTools];
}

/** Whether the server's config keeps a tool, given by the server's own name for it. */
export function isWanted(tool: string, config: McpServerConfig): boolean {
  const isIn = (list: readonly string[]) => list.some((entry) => entry === tool || matchesWildcard(entry, tool));
  return isIn(config.tools.include ?? [tool]) && isIn(config.includeTools ?? [tool]) && !isIn(excludedBy(config));
}

/** The names in the server's config that it has no tool for. */
export function unknownNames(own: readonly string[], config: McpServerConfig): string[] {
  const { tools: { include = [] }, includeTools = [], read_only } = config;
  const named = [...include, ...includeTools, ...excludedBy(config), ...Array.isArray(read_only) ? read_only : []];
  return named.filter((name) => !own.includes(name) && !hasWildcard(name));
}

/**
 * Throws if a name that should leave a tool out matches none, but is close to a tool that would be offered. Any other
 * name may be that of a tool that the server has dropped, or adds later. `disabled` is from `agent.disabled_toolsets`.
 */
export function checkExclusions(
  names: ReadonlyMap<string, string>,
  config: McpServerConfig,
  { prefix, disabled }: { prefix: string; disabled: readonly string[] },
): void {
  const offered = [...names].filter(([own, ours]) => isWanted(own, config) && !disabled.includes(ours));
  const ours = [...names.values()];

  const unmatched = [
    ...excludedBy(config).filter((name) => !names.has(name) && !hasWildcard(name)),
    ...disabled.filter((name) => name.startsWith(prefix) && !ours.includes(name)),
  ];

  for (const name of unmatched) {
    const typed = name.startsWith(prefix) ? name.slice(prefix.length) : name;
    const close = offered.filter(([own]) => resembles(typed, own) || lettersOf(own).includes(lettersOf(typed)));
    const [meant] = nearest(name, close.map(([own, ours]) => disabled.includes(name) ? ours : own));
    if (meant) throw new Error(`The config leaves out ${name}, but there is no such tool. Did you mean ${meant}?`);
  }
}
