/** The messages of Edge's read-aloud protocol. Each is headers as in HTTP, and then a body. */

import type { Buffer } from "node:buffer";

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
