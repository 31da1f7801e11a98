import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
// @ts-types="@types/ws"
import { WebSocket } from "ws";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { sentence } from "../../http/failure_text.ts";
import { HostedService, ServiceError } from "../../http/hosted_service.ts";
import { retryAfter } from "../../http/message.ts";
import { checkAudioSize } from "../audio/audio.ts";
import { characters, type OpenSpeaker } from "../speaker.ts";
import { speedWithin } from "./speech_service.ts";

const BASE_URL = "wss://speech.platform.bing.com/consumer/speech/synthesize/readaloud";

/** The service counts the bytes that it is sent. */
const MESSAGE_LIMIT = { max: 4096, sizeOf: (text: string) => Buffer.byteLength(escapeXml(text)) };

const REJECTED_HINT = "Microsoft may have changed what it asks of clients. Choose another tts.provider, such as a " +
  "command provider that runs `edge-tts --file {input_path} --write-media {output_path}` (pip install edge-tts).";

/** The service behind Read Aloud in Microsoft Edge. It needs no key, and may change without notice. */
export const edge: OpenSpeaker = ({ config, env }) => {
  const { edge: settings = {} } = config;
  const baseUrl = env.EDGE_TTS_BASE_URL || BASE_URL;
  const service = new HostedService({ title: "Edge TTS", baseUrl, keyAdvice: REJECTED_HINT });

  const speed = speedWithin(0.5, 2, settings.speed ?? config.speed) ?? 1;
  let clockSkew = 0;

  function attempt(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    return requestAudio(service, { ...handshake(baseUrl, Date.now() + clockSkew), messages, signal });
  }

  /** The handshake includes the time, so a wrong clock gets a 403. This then retries with the server's time. */
  async function requestWithClockRetry(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    try {
      return await attempt(messages, signal);
    } catch (error) {
      const isRefused = error instanceof ServiceError && error.status === 403;
      const serverTime = isRefused ? Date.parse(Object(error.body).date) : NaN;
      if (Number.isNaN(serverTime)) throw error;

      clockSkew = serverTime - Date.now();
      return await attempt(messages, signal);
    }
  }

  return {
    title: "Edge TTS",
    formats: ["mp3"],
    limits: [characters(settings.max_text_length || 5000), MESSAGE_LIMIT],

    async *speak(parts, _format, signal) {
      const voice = settings.voice || defaultVoice(parts.join(" "));
      for (const text of parts) yield await requestWithClockRetry(requestMessages(text, voice, speed), signal);
    },
  };
};

/** Hermes' default voice silently skips text that is not in Latin script. */
function defaultVoice(text: string): string {
  return /(?![\p{Script=Latin}\p{Script=Common}])\p{L}/u.test(text)
    ? "en-US-EmmaMultilingualNeural"
    : "en-US-AriaNeural";
}

const TIMEOUT_SECONDS = 180;
const CONNECT_SECONDS = 15;

interface AudioRequest {
  url: URL;
  headers: Record<string, string>;
  messages: string[];
  signal: AbortSignal;
}

/**
 * Sends the messages on a new connection, and resolves to the audio. `service` is used only to build errors. The `body`
 * of an HTTP error is `{ date }`, the server's time. This uses `ws`, because Deno's WebSocket adds its name to
 * User-Agent and hides the headers of an error response.
 */
async function requestAudio(service: HostedService, request: AudioRequest): Promise<Uint8Array> {
  const { url, headers, messages, signal } = request;
  signal.throwIfAborted();

  const { promise, resolve, reject } = Promise.withResolvers<Uint8Array>();
  const socket = new WebSocket(url, { headers, maxPayload: 4 * MIB, handshakeTimeout: CONNECT_SECONDS * 1000 });
  const audio: Buffer[] = [];
  let size = 0;

  socket.on("open", () => messages.forEach((message) => socket.send(message)));
  socket.on("error", (cause) => reject(service.unreachable(cause)));

  socket.on("unexpected-response", (_request, { statusCode = 0, headers: { date, "retry-after": wait } }) => {
    reject(service.statusError(statusCode, { date }, retryAfter(wait ? { "retry-after": wait } : {})));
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

  const onAbort = () => reject(signal.reason);
  const onTimeout = () => reject(service.unreachable(`The audio did not end in ${TIMEOUT_SECONDS} s`));
  const timer = setTimeout(onTimeout, TIMEOUT_SECONDS * 1000);
  signal.addEventListener("abort", onAbort);

  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    socket.terminate();
  }
}

/** Every copy of Edge uses this token, so it is not a secret. */
const CLIENT_TOKEN = "6A5AA1D4EAFF4E9FB37E23D68491D6F4";
const BROWSER_VERSION = "143.0.3650.75";

const SECONDS_FROM_1601_TO_1970 = 11_644_473_600;
const TOKEN_WINDOW_SECONDS = 300;

/** The address and headers with which Edge itself would connect at the time `now`, in milliseconds. */
function handshake(baseUrl: string, now: number): { url: URL; headers: Record<string, string> } {
  const seconds = Math.floor(now / 1000) + SECONDS_FROM_1601_TO_1970;
  const windowsTicks = BigInt(seconds - seconds % TOKEN_WINDOW_SECONDS) * 10_000_000n;

  const url = new URL(`${baseUrl.replace(/^http/, "ws").replace(/\/+$/, "")}/edge/v1`);
  url.search = new URLSearchParams({
    TrustedClientToken: CLIENT_TOKEN,
    ConnectionId: randomId(),
    "Sec-MS-GEC": createHash("sha256").update(`${windowsTicks}${CLIENT_TOKEN}`).digest("hex").toUpperCase(),
    "Sec-MS-GEC-Version": `1-${BROWSER_VERSION}`,
  }).toString();

  const version = `${parseInt(BROWSER_VERSION)}.0.0.0`;
  const headers = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) " +
      `Chrome/${version} Safari/537.36 Edg/${version}`,
    "Accept-Language": "en-US,en;q=0.9",
    "Cache-Control": "no-cache",
    Pragma: "no-cache",
    Origin: "chrome-extension://jdiccldimpdaibmpdkjnbmckianbfold",
    Cookie: `muid=${randomId().toUpperCase()};`,
  };
  return { url, headers };
}

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;" };

/** Such as en-US-AriaNeural, or zh-CN-liaoning-XiaobeiNeural. */
const SHORT_VOICE_NAME = /^([a-z]{2,}-[A-Za-z-]+)-(\w+Neural)$/;

const SPEECH_CONFIG = {
  context: {
    synthesis: {
      audio: {
        metadataoptions: { sentenceBoundaryEnabled: "false", wordBoundaryEnabled: "false" },
        outputFormat: "audio-24khz-48kbitrate-mono-mp3",
      },
    },
  },
};

function escapeXml(text: string): string {
  return text.replace(/[&<>']/g, (character) => ENTITIES[character]!);
}

/** The messages that request speech. Each message has HTTP-style headers and then a body. */
function requestMessages(text: string, voice: string, speed: number): string[] {
  const name = voice.replace(SHORT_VOICE_NAME, "Microsoft Server Speech Text to Speech Voice ($1, $2)");
  const percent = Math.round((speed - 1) * 100);
  const rate = `${percent < 0 ? "" : "+"}${percent}%`;

  const ssml = "<speak version='1.0' xmlns='http://www.w3.org/2001/10/synthesis' xml:lang='en-US'>" +
    `<voice name='${escapeXml(name)}'><prosody pitch='+0Hz' rate='${rate}' volume='+0%'>${escapeXml(text)}` +
    "</prosody></voice></speak>";

  return [
    message("speech.config", "application/json; charset=utf-8", JSON.stringify(SPEECH_CONFIG)),
    message("ssml", "application/ssml+xml", ssml),
  ];
}

/** A binary message starts with the length of its headers, and a text one has a blank line after them. */
function readMessage(data: Buffer, isBinary: boolean): { path: string; body: Buffer } | undefined {
  if (data.length < 2) return undefined;

  const [start, end] = isBinary ? [2, 2 + data.readUInt16BE(0)] : [0, data.indexOf("\r\n\r\n")];
  if (end < 0 || end > data.length) return undefined;

  const path = /^Path: ?(\S+)/im.exec(data.toString("latin1", start, end))?.[1];
  return path === undefined ? undefined : { path, body: data.subarray(end) };
}

function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "");
}

function message(path: string, type: string, body: string): string {
  const headers = {
    "X-RequestId": randomId(),
    "Content-Type": type,
    "X-Timestamp": new Date().toISOString(),
    Path: path,
  };
  return `${Object.entries(headers).map(([name, value]) => `${name}:${value}\r\n`).join("")}\r\n${body}`;
}
