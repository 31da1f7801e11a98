import { z } from "zod";
import type { WebResponse } from "../../backends/http/guarded_fetch.ts";
import { isHeader } from "../../backends/http/message.ts";
import { isReading, parseWebUrl, type UrlGuard } from "../../backends/http/url_guard.ts";
import { timeoutSeconds } from "../../runtime/config/timeout_seconds.ts";
import { exactUtf8 } from "../../runtime/lib/encoding.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyField } from "../../runtime/lib/json.ts";
import { floatText, keysInOrder } from "../../runtime/lib/json_spelling.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import type { WebConfig } from "./config.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

const scalar = z.union([z.string(), z.number(), z.boolean()]);

const input = z.strictObject({
  url: z.string(),
  method: z.string().toUpperCase().default("GET").refine(
    (method) => /^[A-Z-]{1,30}$/.test(method) && method !== "CONNECT",
    `Expected a method such as ${METHODS.join(", ")}`,
  ),
  headers: z.record(z.string(), scalar).optional(),
  params: z.record(z.string(), z.union([scalar, z.array(scalar), z.null()])).optional().describe(
    "Added to the URL's query.",
  ),
  json: z.unknown().optional().describe("Data to send as JSON."),
  body: z.string("Expected text. To send data, use json").optional().describe("Text to send as it is."),
  body_base64: z.string().optional().describe("Bytes to send."),
  timeout: timeoutSeconds.optional().describe("Seconds."),
  follow_redirects: z.boolean().default(true),
  raw: z.boolean().default(false).describe("Give the exact bytes: as base64, unless they are UTF-8."),
});

const output = z.object({
  status: z.int(),
  status_text: z.string(),
  url: z.string().describe("Where the redirects ended."),
  headers: z.record(z.string(), z.string()).describe("With names in lower case."),
  set_cookie: z.array(z.string()).optional(),
  body: z.string(),
  encoding: z.enum(["text", "base64"]).describe("How body is given."),
});

type Arguments = z.output<typeof input>;

export function httpRequest(config: WebConfig, guard: UrlGuard): Tool {
  return defineTool({
    name: "http_request",
    description: "Make one HTTP request, such as to an API. Any status is a result. " +
      "Methods other than GET and HEAD may need approval.",
    effects: ["network", "write"],
    isPartlySafe: true,
    input,
    output,
    aliases: { data: "body", query: "params", allow_redirects: "follow_redirects" },

    intent(args) {
      const url = urlOf(args);
      return isReading(args.method) ? { effects: ["network"] } : { sendsTo: url.href };
    },

    async run(args, { signal }) {
      const { guardedFetch } = await import("../../backends/http/guarded_fetch.ts");
      const response = await guardedFetch(guard, {
        url: urlOf(args),
        method: args.method,
        headers: headersOf(args),
        body: bodyOf(args),
        followRedirects: args.follow_redirects,
        maxBytes: config.max_bytes,
        ...timeLimits(args, config),
        hints: { size: "Ask for a Range of it, or raise web.max_bytes.", time: "Give a longer timeout." },
        signal,
      });
      return await resultOf(response, args);
    },
  });
}

/** Python's clients make raw requests. As on a socket, their timeout does not cut short a download that is under way. */
function timeLimits({ timeout, raw }: Arguments, config: WebConfig): { timeoutSeconds: number; idleSeconds?: number } {
  if (raw && timeout !== undefined && timeout < config.timeout) {
    return { timeoutSeconds: config.timeout, idleSeconds: timeout };
  }
  return { timeoutSeconds: timeout ?? config.timeout };
}

function urlOf({ url: given, params = {} }: Arguments): URL {
  const url = parseWebUrl(given);
  const pairs = keysInOrder(params).flatMap((name) => {
    const values = params[name] ?? [];
    if (!Array.isArray(values)) return [[name, textOf(params, name)]];
    return values.map((_value, at) => [name, textOf(values, String(at))]);
  });

  // `searchParams` would re-encode the existing query, and so break a signed URL.
  if (pairs.length > 0) url.search = [url.search.slice(1), `${new URLSearchParams(pairs)}`].filter(Boolean).join("&");
  return url;
}

function textOf(holder: object, key: string): string {
  return floatText(holder, key) ?? String(Reflect.get(holder, key));
}

function headersOf({ headers = {}, json }: Arguments): Record<string, string> {
  const given = Object.keys(headers).map((name) => [name.toLowerCase(), textOf(headers, name)] as const);

  for (const [name, value] of given) {
    if (isHeader(name, value)) continue;

    const rule = "A name has no spaces or colons, and a value is one line of Latin-1.";
    throw new ToolError("invalid_arguments", `headers: ${JSON.stringify(name.slice(0, 100))} cannot be sent. ${rule}`);
  }
  return {
    ...json !== undefined && json !== null && { "content-type": "application/json" },
    ...Object.fromEntries(given),
  };
}

function bodyOf(args: Arguments): Uint8Array | undefined {
  const { json = null, body, body_base64 } = args;
  if ([json ?? undefined, body, body_base64].filter((given) => given !== undefined).length > 1) {
    throw new ToolError("invalid_arguments", "Give only one of json, body and body_base64.");
  }

  const text = json === null ? body : stringifyField(args, "json");
  if (body_base64 === undefined) return text === undefined ? undefined : new TextEncoder().encode(text);

  try {
    return Uint8Array.fromBase64(body_base64);
  } catch {
    throw new ToolError("invalid_arguments", "body_base64: This is not base64. To send text, use body.");
  }
}

async function resultOf(response: WebResponse, { raw }: Arguments): Promise<z.input<typeof output>> {
  const { decodeBody, isTextType, mediaTypeOf } = await import("../../backends/http/decode_body.ts");
  const { url, status, statusText, headers, bytes } = response;

  const type = headers.get("content-type") ?? "";
  const exact = () => bytes.includes(0) ? undefined : exactUtf8(bytes);
  const text = !raw && isTextType(mediaTypeOf(type)) ? await decodeBody(bytes, type) : exact();
  const cookies = headers.getSetCookie();

  return {
    status,
    status_text: statusText,
    url: url.href,
    headers: Object.fromEntries(Array.from(headers).filter(([name]) => name !== "set-cookie")),
    ...cookies.length > 0 && { set_cookie: cookies },
    body: text ?? bytes.toBase64(),
    encoding: text === undefined ? "base64" : "text",
  };
}
