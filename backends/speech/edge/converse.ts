import { Buffer } from "node:buffer";
// @ts-types="@types/ws"
import { WebSocket } from "ws";
import { MIB } from "../../../runtime/lib/limits.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";
import type { HostedService } from "../../http/hosted_service.ts";
import { retryAfter } from "../../http/retry_after.ts";
import { checkAudioSize } from "../audio/size_limit.ts";
import { readMessage } from "./messages.ts";

const TIMEOUT_SECONDS = 180;
const CONNECT_SECONDS = 15;

interface Conversation {
  url: URL;
  headers: Record<string, string>;
  messages: string[];
  signal: AbortSignal;
}

/**
 * Sends the messages on a new connection, and resolves to the audio that comes back. `service` only words the failures.
 * The `body` of a refusal is `{ date }`, the server's time.
 *
 * Deno's own WebSocket would not do: it adds its name to User-Agent, and hides the headers of a refusal.
 */
export async function converse(service: HostedService, conversation: Conversation): Promise<Uint8Array> {
  const { url, headers, messages, signal } = conversation;
  signal.throwIfAborted();

  const { promise, resolve, reject } = Promise.withResolvers<Uint8Array>();
  const socket = new WebSocket(url, { headers, maxPayload: 4 * MIB, handshakeTimeout: CONNECT_SECONDS * 1000 });
  const audio: Buffer[] = [];
  let size = 0;

  socket.on("open", () => messages.forEach((message) => socket.send(message)));
  socket.on("error", (cause) => reject(service.unreachable(cause)));

  socket.on("unexpected-response", (_request, { statusCode = 0, headers: { date, "retry-after": wait } }) => {
    reject(service.refusal(statusCode, { date }, retryAfter(wait ? { "retry-after": wait } : {})));
  });

  socket.on("close", (code, reason) => {
    const why = sentence(reason.toString() || `Its code was ${code}`);
    reject(new ToolError("failed", `Edge TTS hung up before the end of the audio. ${why}`));
  });

  socket.on("message", (data: Buffer, isBinary) => {
    try {
      const message = readMessage(data, isBinary);
      if (!message) throw service.malformed("A message has no Path header");

      checkAudioSize(size += data.length);
      if (isBinary && message.path === "audio") audio.push(message.body);
      if (message.path === "turn.end") resolve(Buffer.concat(audio));
    } catch (error) {
      reject(error);
    }
  });

  const giveUp = () => reject(signal.reason);
  const late = () => reject(service.unreachable(`The audio did not end in ${TIMEOUT_SECONDS} s`));
  const timer = setTimeout(late, TIMEOUT_SECONDS * 1000);
  signal.addEventListener("abort", giveUp);

  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    socket.terminate();
  }
}
