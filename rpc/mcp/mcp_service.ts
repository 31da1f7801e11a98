import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  type InputRequiredResult,
  type McpRequestContext,
  ProtocolError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import { CodeModeTools } from "../../runtime/apps/agent/code_mode_tools.ts";
import { GATEWAY_TOOLS } from "../../runtime/apps/agent/offer.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import { isRecord, parseForRelay } from "../../runtime/lib/json.ts";
import type { UserPrompt } from "../../runtime/tool/prompt.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { answerIn, formFor, hasForms } from "./elicitation.ts";
import { type Asking, ServedCall } from "./served_call.ts";
import manifest from "../../deno.json" with { type: "json" };

/** A call holds its sandbox while its question is open. */
const ANSWER_WITHIN_MS = 600_000;

const INVALID_PARAMS = -32602;

const INSTRUCTIONS =
  "Write one script for execute_code to call many tools at once. Find tools with search_tools, and " +
  "read their schemas with describe_tools.";

/** Talaria as an MCP server for one principal, on any transport and in either era of the protocol. */
export class McpService implements Disposable {
  readonly #kernel: Kernel;
  readonly #principal: Principal & { mayApprove?: boolean };
  readonly #gateway: CodeModeTools;
  /** The calls whose question went out as a result, by the random state that its answer must bring back. */
  readonly #parked = new Map<string, { call: ServedCall; asking: Asking; timer: ReturnType<typeof setTimeout> }>();

  constructor(kernel: Kernel, agent: Agent, principal: Principal & { mayApprove?: boolean }) {
    this.#kernel = kernel;
    this.#principal = principal;
    this.#gateway = new CodeModeTools(kernel, agent, principal);
  }

  /** One for each connection, or in the newer era over HTTP, for each request. */
  newServer = ({ era }: Pick<McpRequestContext, "era">): Server => {
    const about = { name: "talaria", title: "Talaria", version: manifest.version };
    const server = new Server(about, { capabilities: { tools: {}, logging: {} }, instructions: INSTRUCTIONS });

    server.setRequestHandler("tools/list", async (_request, { mcpReq: { signal } }) => {
      const tools = await this.#gateway.tools(signal);

      return {
        tools: tools.map(({ name, description, input_schema }) => ({
          name,
          description,
          inputSchema: { ...input_schema, type: "object" as const },
          annotations: { readOnlyHint: name !== "execute_code" || this.#principal.enabled.safe },
        })),
      };
    });

    server.setRequestHandler("tools/call", ({ params: { name, arguments: args } }, context) => {
      if (!GATEWAY_TOOLS.includes(name)) {
        throw new ProtocolError(
          INVALID_PARAMS,
          `The tools here are ${GATEWAY_TOOLS.join(", ")}. Call any other from a script.`,
        );
      }

      const capabilities = era === "legacy"
        ? server.getClientCapabilities()
        : Reflect.get(context.mcpReq.envelope ?? {}, CLIENT_CAPABILITIES_META_KEY);
      return this.#serve(this.#takeUp(context) ?? this.#begin(name, args, capabilities), context, era);
    });
    return server;
  };

  [Symbol.dispose](): void {
    for (const state of this.#parked.keys()) this.#unpark(state)?.call.cancel();
  }

  #begin(name: string, args: unknown, capabilities: unknown): ServedCall {
    const { secrets } = this.#kernel;
    const { mayApprove = true } = this.#principal;

    const canAsk = ({ question }: UserPrompt) => hasForms(capabilities) && (mayApprove || question !== undefined);
    return new ServedCall(name, args, { gateway: this.#gateway, mask: (value) => secrets.mask(value), canAsk });
  }

  async #serve(
    call: ServedCall,
    context: ServerContext,
    era: McpRequestContext["era"],
  ): Promise<CallToolResult | InputRequiredResult> {
    using _reporting = call.reportTo(context);

    while (true) {
      const step = await call.advance(context);
      if ("done" in step) return resultOf(step.done);

      const { asking } = step;
      if (era === "modern") return this.#park(call, asking);

      const options = { signal: AbortSignal.any([asking.signal, context.mcpReq.signal]), timeout: ANSWER_WITHIN_MS };
      const reply = await context.mcpReq.elicitInput(formFor(asking.userPrompt), options).catch(() => undefined);
      if (context.mcpReq.signal.aborted) call.cancel();
      asking.answer(answerIn(reply, asking.userPrompt));
    }
  }

  #park(call: ServedCall, asking: Asking): InputRequiredResult {
    const requestState = crypto.randomUUID();
    const timer = setTimeout(() => this.#unpark(requestState)?.call.cancel(), ANSWER_WITHIN_MS);

    this.#parked.set(requestState, { call, asking, timer });
    return inputRequired({ requestState, inputRequests: { reply: inputRequired.elicit(formFor(asking.userPrompt)) } });
  }

  /** The call that a request brings an answer for, if it brings one. It is never run a second time instead. */
  #takeUp({ mcpReq }: ServerContext): ServedCall | undefined {
    const state = mcpReq.requestState<string>();
    if (state === undefined) return undefined;

    const parked = this.#unpark(state);
    if (!parked) {
      throw new ProtocolError(
        INVALID_PARAMS,
        "The script that asked has stopped waiting, after doing part of its work.",
      );
    }

    parked.asking.answer(answerIn(mcpReq.inputResponses?.reply, parked.asking.userPrompt));
    return parked.call;
  }

  #unpark(state: string): { call: ServedCall; asking: Asking } | undefined {
    const parked = this.#parked.get(state);
    clearTimeout(parked?.timer);
    this.#parked.delete(state);
    return parked;
  }
}

function resultOf({ content: text, failed: isError }: { content: string; failed: boolean }): CallToolResult {
  const data = parseForRelay(text);
  return { content: [{ type: "text", text }], ...isRecord(data) && { structuredContent: data }, isError };
}
