import { ToolError } from "../../lib/errors.ts";
import { scriptToolSchemas, toolSchema, toolSchemas, usableTools } from "../../tool/catalog.ts";
import type { Registry } from "../../tool/registry.ts";
import type { EnabledTools } from "../../tool/scope.ts";
import type { ToolSchema } from "../../tool/user_tool.ts";
import { argumentsOf } from "./call_arguments.ts";
import type { Message } from "./message.ts";
import { portableSchema } from "./portable_schema.ts";

/** Through these a model can find and call any number of tools, having been sent only three schemas. */
export const GATEWAY_TOOLS: readonly string[] = ["execute_code", "search_tools", "describe_tools"];

/** Decides which schemas a model is sent. */
export class Offers {
  readonly #registry: Registry;
  readonly #maxTools: number;
  readonly #whole = new WeakMap<EnabledTools["tools"], ToolSchema[] | undefined>();
  readonly #gateways = new WeakMap<EnabledTools["tools"], ToolSchema[]>();

  constructor(registry: Registry, maxTools: number) {
    this.#registry = registry;
    this.#maxTools = maxTools;
  }

  /** Every tool; or, if there are too many, the gateway and those that the model has had described. */
  for(enabled: EnabledTools, messages: readonly Message[]): ToolSchema[] {
    const whole = this.#whole.getOrInsertComputed(
      enabled.tools,
      () => usableTools(enabled).length > this.#maxTools ? undefined : toolSchemas(enabled).map(portableSchema),
    );
    if (whole) return whole;

    const gateway = this.gateway(enabled).filter(({ name }) => name !== "execute_code" || enabled.tools.has(name));
    const described = [...new Set(namesDescribedIn(messages))].filter((name) => !GATEWAY_TOOLS.includes(name))
      .flatMap((name) => enabled.tools.get(name) ?? []).slice(-this.#maxTools);
    return [...gateway, ...described.map(toolSchema).map(portableSchema)];
  }

  /** The three, whether or not the selection names them. */
  gateway(enabled: EnabledTools): ToolSchema[] {
    return this.#gateways.getOrInsertComputed(enabled.tools, () =>
      GATEWAY_TOOLS.map((name) => {
        const { tool } = this.#registry.tools.get(name)!;
        const description = tool.describeBeside?.(scriptToolSchemas(enabled)) ?? tool.description;
        return portableSchema({ ...toolSchema(tool), description });
      }));
  }
}

function namesDescribedIn(messages: readonly Message[]): string[] {
  return messages.flatMap((message) => message.role === "assistant" ? message.tool_calls : [])
    .filter(({ name }) => name === "describe_tools")
    .map(argumentsOf)
    .flatMap((args) => args instanceof ToolError ? [] : Object.values(args).flat())
    .filter((name) => typeof name === "string");
}
