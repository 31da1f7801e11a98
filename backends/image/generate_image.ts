import { setTimeout as sleep } from "node:timers/promises";
import { createFalClient, type QueueClient } from "@fal-ai/client";
import { z } from "zod";
import { untilAborted } from "../../runtime/lib/async.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { sentence } from "../http/failure_text.ts";
import { HostedService, ServiceError } from "../http/hosted_service.ts";
import { ToolGateway } from "../tool_gateway/gateway.ts";
import type { AspectRatio, ImageModel } from "./config.ts";

const FIRST_POLL_MS = 100;
const SLOWEST_POLL_MS = 1000;
const MAX_READS = 4;

/** How long a call that was given up goes on, to learn its request's id and then to cancel it. */
const WIND_UP_MS = 5000;

/** The id becomes part of a path. */
const submitted = z.object({ request_id: z.string().regex(/^[\w-]+$/) });
const progress = z.object({ status: z.string(), error: z.string().nullish() });
const outcome = z.object({
  images: z.array(z.object({ url: z.string().regex(/^(https?:\/\/|data:image\/)/, "Expected a URL") })),
  has_nsfw_concepts: z.array(z.boolean()).nullish(),
});

export interface ImageOrder {
  model: ImageModel;
  prompt: string;
  aspectRatio: AspectRatio;
  timeoutSeconds: number;
  signal: AbortSignal;
}

/** The URL of a new image. The request costs money, so it is submitted once, and cancelled if it is given up. */
export async function generateImage(fal: FalQueue, order: ImageOrder): Promise<string> {
  const { model, prompt, aspectRatio, timeoutSeconds } = order;
  order.signal.throwIfAborted();

  const submission = fal.queue.submit(model.id, {
    input: { prompt, [model.sizeField]: model.sizes[aspectRatio], ...model.fields },
    headers: { "x-idempotency-key": crypto.randomUUID() },
  });
  const requestId = fal.service.parse(submitted, await untilAborted(submission, order.signal, WIND_UP_MS)).request_id;

  const late = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
  const request = { requestId, abortSignal: AbortSignal.any([order.signal, late]) };
  let isOver = false;

  try {
    const { status, error } = await untilOver(fal, model, request);
    isOver = true;
    if (error || status !== "COMPLETED") {
      throw new ToolError("failed", `No image was made: ${sentence(error || status)}`);
    }

    return urlIn(fal.service.parse(outcome, (await reread(() => fal.queue.result(model.id, request), request)).data));
  } catch (error) {
    if (!isOver) {
      await fal.queue.cancel(model.id, { requestId, abortSignal: AbortSignal.timeout(WIND_UP_MS) }).catch(() => {});
    }

    order.signal.throwIfAborted();
    if (!late.aborted) throw error;
    throw new ToolError("timeout", `No image came in ${timeoutSeconds} s (image_gen.timeout), so it was cancelled.`);
  }
}

interface QueuedRequest {
  requestId: string;
  abortSignal: AbortSignal;
}

async function untilOver(fal: FalQueue, model: ImageModel, request: QueuedRequest) {
  for (let wait = FIRST_POLL_MS;; wait = Math.min(wait * 1.5, SLOWEST_POLL_MS)) {
    const state = fal.service.parse(progress, await reread(() => fal.queue.status(model.id, request), request));
    if (state.status !== "IN_QUEUE" && state.status !== "IN_PROGRESS") return state;

    await sleep(wait, undefined, { signal: request.abortSignal });
  }
}

/** Asking again is free, and an image that is paid for should not be lost to a hiccup. */
async function reread<Answer>(read: () => Promise<Answer>, { abortSignal: signal }: QueuedRequest): Promise<Answer> {
  for (let reads = 1;; reads++) {
    try {
      return await read();
    } catch (error) {
      const isFinal = error instanceof ServiceError && error.status < 500 && error.status !== 429;
      if (isFinal || reads === MAX_READS) throw error;
      await sleep(FIRST_POLL_MS * 3 ** reads, undefined, { signal });
    }
  }
}

function urlIn({ images: [image], has_nsfw_concepts: flagged }: z.output<typeof outcome>): string {
  // What comes in place of a flagged image is a black one.
  if (flagged?.[0]) throw new ToolError("failed", "The model's safety checker withheld the image.");
  if (!image) throw new ToolError("failed", "The model gave no image. Try another prompt.");
  return image.url;
}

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
