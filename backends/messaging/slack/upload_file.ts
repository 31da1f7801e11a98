import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { guardedFetch } from "../../http/guarded_fetch.ts";
import { UrlGuard } from "../../http/url_guard.ts";
import type { Attachment } from "../messenger.ts";
import type { SlackApi } from "./api.ts";

const TIMEOUT_SECONDS = 300;

const ticket = z.object({ upload_url: z.url(), file_id: z.string() });

/** Uploads a file, and gives its id. Nobody sees it until `files.completeUploadExternal` shares it. */
export async function uploadFile(api: SlackApi, { name, bytes }: Attachment, signal: AbortSignal): Promise<string> {
  const args = { filename: name, length: bytes.length };
  const { upload_url, file_id } = await api.call("files.getUploadURLExternal", args, ticket, signal);

  // The answer chose the address, so it gets no token, and may be private only if it is the API's own.
  const guard = new UrlGuard({ allow_private_urls: [new URL(api.baseUrl).host] });
  const failure = (reason: string) =>
    new ToolError("failed", `Slack did not take ${name}. ${reason} Nothing was sent.`);

  const { status } = await guardedFetch(guard, {
    url: upload_url,
    method: "POST",
    headers: { "content-type": "application/octet-stream" },
    body: bytes,
    followRedirects: false,
    maxBytes: MIB,
    timeoutSeconds: TIMEOUT_SECONDS,
    signal,
  }).catch((cause) => {
    signal.throwIfAborted();
    const { code, message } = ToolError.from(cause);
    throw failure(code === "denied" ? "It named an address for the upload that is not public." : message);
  });

  if (status !== 200) throw failure(`It answered ${status}.`);
  return file_id;
}
