import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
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

const IF_REFUSED = "Microsoft may have changed what it asks of clients. Choose another tts.provider, such as a " +
  "command provider that runs `edge-tts --file {input_path} --write-media {output_path}` (pip install edge-tts).";

/** The service behind the Read Aloud of Microsoft's browser. It needs no key, and promises nothing. */
export const edge: OpenSpeaker = ({ config, env }) => {
  const { edge: settings = {} } = config;
  const baseUrl = env.EDGE_TTS_BASE_URL || BASE_URL;
  const service = new HostedService({ title: "Edge TTS", baseUrl, keyAdvice: IF_REFUSED });

  const speed = speedWithin(0.5, 2, settings.speed ?? config.speed) ?? 1;
  let clockError = 0;

  function attempt(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    return requestAudio(service, { ...handshake(baseUrl, Date.now() + clockError), messages, signal });
  }

  /** The handshake holds the time, so a wrong clock is refused. The refusal says what time it is. */
  async function ask(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    try {
      return await attempt(messages, signal);
    } catch (error) {
      const isRefused = error instanceof ServiceError && error.status === 403;
      const serverTime = isRefused ? Date.parse(Object(error.body).date) : NaN;
      if (Number.isNaN(serverTime)) throw error;

      clockError = serverTime - Date.now();
      return await attempt(messages, signal);
    }
  }

  return {
    title: "Edge TTS",
    formats: ["mp3"],
    limits: [characters(settings.max_text_length || 5000), MESSAGE_LIMIT],

    async *speak(parts, _format, signal) {
      const voice = settings.voice || defaultVoice(parts.join(" "));
      for (const text of parts) yield await ask(requestMessages(text, voice, speed), signal);
    },
  };
};

/** Hermes' default voice passes over other scripts than Latin in silence. */
function defaultVoice(text: string): string {
  return /(?![\p{Script=Latin}\p{Script=Common}])\p{L}/u.test(text)
    ? "en-US-EmmaMultilingualNeural"
    : "en-US-AriaNeural";
}

// @ts-types="@types/ws"

const TIMEOUT_SECONDS = 180;
const CONNECT_SECONDS = 15;

interface AudioRequest {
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
export async function requestAudio(service: HostedService, request: AudioRequest): Promise<Uint8Array> {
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

/** The same in every copy of the browser, so it is nobody's secret. */
const CLIENT_TOKEN = "6A5AA1D4EAFF4E9FB37E23D68491D6F4";
const BROWSER_VERSION = "143.0.3650.75";

const SECONDS_FROM_1601_TO_1970 = 11_644_473_600;
const PROOF_LASTS_SECONDS = 300;

/** The address and headers with which Edge itself would connect at the time `now`, in milliseconds. */
export function handshake(baseUrl: string, now: number): { url: URL; headers: Record<string, string> } {
  const seconds = Math.floor(now / 1000) + SECONDS_FROM_1601_TO_1970;
  const windowsTicks = BigInt(seconds - seconds % PROOF_LASTS_SECONDS) * 10_000_000n;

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

export function escapeXml(text: string): string {
  return text.replace(/[&<>']/g, (character) => ENTITIES[character]!);
}

/** What to send to have the text spoken. */
export function requestMessages(text: string, voice: string, speed: number): string[] {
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
export function readMessage(data: Buffer, isBinary: boolean): { path: string; body: Buffer } | undefined {
  if (data.length < 2) return undefined;

  const [start, end] = isBinary ? [2, 2 + data.readUInt16BE(0)] : [0, data.indexOf("\r\n\r\n")];
  if (end < 0 || end > data.length) return undefined;

  const path = /^Path: ?(\S+)/im.exec(data.toString("latin1", start, end))?.[1];
  return path === undefined ? undefined : { path, body: data.subarray(end) };
}

export function randomId(): string {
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
