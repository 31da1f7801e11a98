import { decodeText } from "../../runtime/config/read_text.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { parseJson } from "../../runtime/lib/json.ts";
import { MAX_FRAME_BYTES, MIB } from "../../runtime/lib/limits.ts";
import { HttpError } from "../error_response.ts";

/** The last two are the default types of `fetch` and `curl -d`. */
const JSON_TYPES = /^(|application\/([\w.-]+\+)?json|text\/plain|application\/x-www-form-urlencoded)$/;

/** The requests that our own listener has parsed. It ends a body at its declared length, as an embedder's may not. */
export const fromListener: WeakSet<Request> = new WeakSet();

export function mediaType(request: Request): string {
  return request.headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "";
}

/** An empty body counts as `{}`. `envelope` is as for `parseJson`. `hint` is appended to error messages. */
export async function readJson(request: Request, { envelope = 0, hint = "" } = {}): Promise<unknown> {
  if (!JSON_TYPES.test(mediaType(request))) {
    throw new HttpError(
      415,
      "unsupported_media_type",
      `Send the body with Content-Type: application/json. ${hint}`.trim(),
    );
  }

  const text = await readText(request);
  try {
    return text === "" ? {} : parseJson(text, { envelope });
  } catch (error) {
    if (error instanceof ToolError) throw error;
    throw new ToolError("invalid_arguments", `The body is not valid JSON: ${messageOf(error)}. ${hint}`.trim());
  }
}

export async function readText(request: Request): Promise<string> {
  const bytes = await readBytes(request);

  try {
    return decodeText(bytes, "The body");
  } catch (error) {
    throw new ToolError("invalid_arguments", messageOf(error));
  }
}

/** Stops reading at the limit, whatever length was declared. */
async function readBytes(request: Request): Promise<Uint8Array> {
  const { headers } = request;
  const checkSize = (bytes: number) => {
    if (bytes <= MAX_FRAME_BYTES) return;
    throw new ToolError("limit_exceeded", `The body is larger than ${MAX_FRAME_BYTES / MIB} MiB. Send less at once.`);
  };
  const declared = headers.get("content-length");
  checkSize(Number(declared) || 0);

  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  try {
    // This is much faster than a stream.
    if (declared !== null && fromListener.has(request) && !headers.has("transfer-encoding")) {
      return await request.bytes();
    }

    for await (const chunk of request.body ?? []) {
      checkSize(size += chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof ToolError
      ? error
      : new ToolError("invalid_arguments", `The body was cut short: ${messageOf(error)}`);
  }
  return chunks.length === 1 ? chunks[0]! : await new Blob(chunks).bytes();
}
