import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { z } from "zod";
import { untilAborted } from "../lib/async.ts";
import type { Environment } from "../lib/environment.ts";
import type { Policy } from "../policy/policy.ts";
import type { ConfinedProgram, Confinement } from "../process/confinement.ts";
import { narrowToEffects, NO_PERMISSIONS, type Permissions, withGrantedPaths } from "../process/permissions.ts";
import type { Scope } from "../tool/scope.ts";
import { defineTool, type Effect, EFFECTS, type Tool } from "../tool/tool.ts";

const ENTRY = fileURLToPath(new URL("./plugin_main.ts", import.meta.url));
const LOAD_LIMIT_MS = 10_000;

export type PluginRequest =
  | { step: "describe" }
  | { step: "intent" | "run"; tool: string; args: unknown; workspace: string };

const jsonSchema = z.record(z.string(), z.unknown());
const description = z.object({
  name: z.string(),
  description: z.string(),
  effects: z.array(z.enum(EFFECTS)),
  input_schema: jsonSchema,
  output_schema: jsonSchema.optional(),
  unavailable: z.string().optional(),
});

const claimedIntent = z.object({
  effects: z.array(z.enum(EFFECTS)).optional(),
  command: z.string().optional(),
  cwd: z.string().optional(),
  paths: z.array(z.object({ path: z.string(), access: z.enum(["read", "write"]) })).optional(),
});

export interface PluginDeps {
  confinement: Confinement;
  policy: Policy;
}

/**
 * A plugin's code never runs in the host. It runs in a process that has only the permissions that its tools declare.
 */
export class Plugin {
  readonly name: string;
  readonly #folder: string;
  readonly #env: Environment;
  readonly #deps: PluginDeps;
  #tools: Tool[] = [];

  /** `env` is all of the environment that the plugin gets. */
  constructor(name: string, folder: string, env: Environment, deps: PluginDeps) {
    this.name = name;
    this.#folder = folder;
    this.#env = env;
    this.#deps = deps;
  }

  /** Asks the plugin for its tools, in a process that can only read the plugin's folder. */
  async load(): Promise<Tool[]> {
    const timeout = new AbortController();
    const timer = setTimeout(
      () => timeout.abort(new Error(`It took over ${LOAD_LIMIT_MS / 1000} s to load.`)),
      LOAD_LIMIT_MS,
    );

    try {
      const program = this.#program(this.#withOwnFolderAndEnv(NO_PERMISSIONS));
      const asking = this.#deps.confinement.requestOnce(program, { step: "describe" }, timeout.signal);
      const described = z.array(description).parse(await untilAborted(asking, timeout.signal));

      this.#tools = described.map((tool) => this.#proxy(tool));
      return this.#tools;
    } finally {
      clearTimeout(timer);
    }
  }

  /** What the policy allows, narrowed to the effects of those of its tools that are enabled. */
  permissions(scope: Scope): Permissions {
    const effects = this.#tools.filter(({ name }) => scope.enabled.tools.has(name)).flatMap((tool) => tool.effects);
    const { policy } = this.#deps;
    const permissions = narrowToEffects(policy.permissions(scope), effects);

    // If only its hooks were protected, `.git` could be renamed, given a hook and renamed back.
    const denyWrite = [
      ...permissions.denyWrite,
      ...policy.pathPolicy(scope.principal.batch?.root ?? scope.workspace).gitFolders,
    ];
    return this.#withOwnFolderAndEnv({ ...permissions, denyWrite });
  }

  #proxy({ input_schema, output_schema, ...declared }: z.output<typeof description>): Tool {
    const { confinement } = this.#deps;
    const request = (step: "intent" | "run", args: unknown, { workspace }: Scope) => ({
      step,
      tool: declared.name,
      args,
      workspace,
    });

    return defineTool({
      ...declared,
      // The plugin validates with its real schema. These only describe it.
      input: z.looseObject({}).meta(input_schema),
      output: output_schema && z.unknown().meta(output_schema),

      intent: async (args, scope, signal) => {
        const program = this.#program(this.permissions(scope), scope.workspace);
        const claimed = claimedIntent.parse(await confinement.request(program, request("intent", args, scope), signal));
        return {
          ...claimed,
          effects: claimed.effects?.filter((effect) => declared.effects.includes(effect)) ?? declared.effects,
        };
      },

      run: (args, { scope, signal, granted }) => {
        const permitted = granted.filter(({ access }) => declared.effects.includes(access satisfies Effect));
        const program = this.#program(withGrantedPaths(this.permissions(scope), permitted), scope.workspace);

        return permitted.length === 0
          ? confinement.request(program, request("run", args, scope), signal)
          : confinement.requestOnce(program, request("run", args, scope), signal);
      },
    });
  }

  #withOwnFolderAndEnv(permissions: Permissions): Permissions {
    return { ...permissions, read: [...permissions.read, this.#folder], env: Object.keys(this.#env) };
  }

  #program(permissions: Permissions, cwd?: string): ConfinedProgram {
    return {
      name: `the plugin ${this.name}`,
      entry: ENTRY,
      args: [pathToFileURL(join(this.#folder, "mod.ts")).href],
      packages: ["zod", "fastest-levenshtein/esm/mod.js"],
      permissions,
      usesSidePipes: true,
      cwd,
      env: this.#env,
    };
  }
}
