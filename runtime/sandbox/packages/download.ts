import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";

const MAX_BYTES = 512 * MIB;
const IDLE_TIMEOUT_MS = 20_000;

/** The message leaves out the URL's credentials and query. */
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
  /** How long the server may take to begin its answer. */
  connectMs?: number;
  /** The configured index or distribution URL. Its credentials, if any, are sent only to its own origin. */
  baseUrl: URL;
  /** The header to send if `baseUrl` gives no credentials. */
  authorization?: string;
  maxBytes?: number;
}

export interface Download {
  bytes: Uint8Array<ArrayBuffer>;
  /** After redirects. */
  url: string;
  type: string;
}

export async function download(url: URL, options: DownloadOptions): Promise<Download> {
  const { signal, accept = "*/*", baseUrl, authorization, maxBytes = MAX_BYTES, connectMs = IDLE_TIMEOUT_MS } = options;
  const idle = new AbortController();
  const giveUpAfter = (ms: number) => setTimeout(() => idle.abort(new Error(`no data arrived for ${ms / 1000} s`)), ms);
  let timer = giveUpAfter(connectMs);
  let status: number | undefined;

  try {
    if (!/^https?:$/.test(url.protocol)) throw new Error("it is not an http or https address");

    const headers = {
      accept,
      ...authorization && { authorization },
      ...url.origin === baseUrl.origin && credentialsOf(baseUrl),
    };
    const address = url.origin + url.pathname + url.search;
    const response = await fetch(address, { headers, signal: AbortSignal.any([signal, idle.signal]) });

    status = response.status;
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`the answer was ${status}`);
    }

    const pieces = [];
    let length = 0;
    for await (const piece of response.body ?? []) {
      clearTimeout(timer);
      timer = giveUpAfter(IDLE_TIMEOUT_MS);

      length += piece.length;
      if (length > maxBytes) throw new Error(`it is larger than ${maxBytes / MIB} MB`);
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

/** Adds a trailing slash, so that relative URLs resolve inside the folder. */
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
