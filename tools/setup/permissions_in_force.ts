import { filePermissions } from "../../backends/machine/files/confined_files.ts";
import type { Plugin } from "../../runtime/plugins/plugin.ts";
import type { Policy } from "../../runtime/policy/policy.ts";
import { permissionFlags } from "../../runtime/process/permissions.ts";
import type { Registry } from "../../runtime/tool/registry.ts";
import type { Scope } from "../../runtime/tool/scope.ts";

interface Deps {
  policy: Policy;
  registry: Registry;
  plugins: readonly Plugin[];
}

/** The Deno flags of the process behind each enabled toolset that has one. Sandboxes are listed as `scripts`. */
export function permissionsInForce(scope: Scope, { policy, registry, plugins }: Deps): Record<string, string[]> {
  const isEnabled = (toolset: string) =>
    registry.toolsets.get(toolset)?.some(({ name }) => scope.enabled.tools.has(name));

  const confined = [
    { name: "file", permissions: filePermissions(policy.filePermissions(scope)) },
    ...plugins.map((plugin) => ({ name: plugin.name, permissions: plugin.permissions(scope) })),
  ];
  const enabled = confined.filter(({ name }) => isEnabled(name));
  const flags = enabled.map(({ name, permissions }) => [name, permissionFlags(permissions)]);
  return { scripts: [], ...Object.fromEntries(flags) };
}
