import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";

const MAX_BYTES = 512 * MIB;
const SILENCE_LIMIT_MS = 20_000;

/** Its message has no password in it. */
export class DownloadError extends Error {
  readonly status: number | undefined;

  constructor(url: URL, reason: string, status?: number) {
    super(`${url.origin}${url.pathname} could not be fetched: ${reason}`);
    this.status = status;
  }
}

interface DownloadOptions {
  signal: AbortSignal;
  accept?: string;
  /** The configured address. If it has a user name and password, they go to its origin and to no other. */
  machine: URL;
}

export interface Download {
  bytes: Uint8Array<ArrayBuffer>;
  /** After redirects. */
  url: string;
  type: string;
}

export async function download(url: URL, { signal, accept = "*/*", machine }: DownloadOptions): Promise<Download> {
  const silence = new AbortController();
  const giveUp = () => silence.abort(new Error(`nothing came for ${SILENCE_LIMIT_MS / 1000} s`));
  let timer = setTimeout(giveUp, SILENCE_LIMIT_MS);
  let status: number | undefined;

  try {
    if (!/^https?:$/.test(url.protocol)) throw new Error("it is not an http or https address");

    const headers = { accept, ...url.origin === machine.origin && credentialsOf(machine) };
    const address = url.origin + url.pathname + url.search;
    const response = await fetch(address, { headers, signal: AbortSignal.any([signal, silence.signal]) });

    status = response.status;
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`the answer was ${status}`);
    }

    const pieces = [];
    let length = 0;
    for await (const piece of response.body ?? []) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, SILENCE_LIMIT_MS);

      length += piece.length;
      if (length > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES / MIB} MB`);
      pieces.push(piece);
    }
    return {
      bytes: await new Blob(pieces).bytes(),
      url: response.url,
      type: response.headers.get("content-type") ?? "",
    };
  } catch (error) {
    signal.throwIfAborted();
    throw new DownloadError(url, messageOf(Object(error).cause ?? error), status);
  } finally {
    clearTimeout(timer);
  }
}

/** An address that others can be resolved against. */
export function folderUrl(address: string): URL {
  const url = new URL(address);
  if (!url.pathname.endsWith("/")) url.pathname += "/";
  return url;
}

function credentialsOf({ username, password }: URL): { authorization?: string } {
  if (!username && !password) return {};

  const pair = new TextEncoder().encode(decodeURIComponent(`${username}:${password}`));
  return { authorization: `Basic ${pair.toBase64()}` };
}
