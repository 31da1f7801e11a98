import { createFalClient, type QueueClient } from "@fal-ai/client";
import type { Environment } from "../../runtime/lib/environment.ts";
import { HostedService } from "../http/hosted_service.ts";
import { ToolGateway } from "../tool_gateway/gateway.ts";

const FAL_URL = "https://queue.fal.run";

export interface FalQueue {
  queue: QueueClient;
  service: HostedService;
}

/**
 * FAL's queue, through the gateway if one is given. The SDK says what to send, and `HostedService` sends it. So the key
 * goes to one address only, and the SDK sees none of the failures after which it would submit a request again.
 */
export function falQueue(env: Environment, gateway?: ToolGateway): FalQueue {
  const service = new HostedService(
    gateway
      ? { title: "The Tool Gateway", baseUrl: gateway.originOf("fal-queue"), keyAdvice: ToolGateway.ADVICE }
      : { title: "FAL", baseUrl: env.FAL_BASE_URL || FAL_URL, keyAdvice: "Check FAL_KEY, and the account's balance." },
  );

  async function send(input: RequestInfo | URL, init: RequestInit = {}): Promise<Response> {
    const { pathname, search } = new URL(String(input));
    const signal = init.signal ?? new AbortController().signal;
    const key = gateway ? await gateway.token(signal) : env.FAL_KEY?.trim();

    const { bytes } = await service.send({
      method: init.method,
      path: pathname + search,
      headers: { ...Object.fromEntries(new Headers(init.headers)), authorization: `Key ${key}` },
      body: init.body as string | undefined,
      writes: init.method === "POST",
      signal,
    });

    try {
      return Response.json(JSON.parse(new TextDecoder().decode(bytes)));
    } catch {
      throw service.malformed("It is not JSON");
    }
  }

  // Given no credentials at all, the SDK would look for some in the environment.
  return { queue: createFalClient({ credentials: "", fetch: send }).queue, service };
}
