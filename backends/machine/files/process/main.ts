/** The file process. It serves the file tools and the operations of scripts, and records what runs change. */

import { basename, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { removeStaleTempFiles } from "../../../../runtime/lib/fs.ts";
import { type Ask, serveRequests, standardPipes } from "../../../../runtime/process/serve_requests.ts";
import { fileError } from "../file_error.ts";
import { createLocalFiles } from "../local_files.ts";
import type { FileRequest, ToolRequest } from "./protocol.ts";
import { readAttributes, writeAttributes } from "../posix/attributes.ts";
import { libc } from "../posix/libc.ts";
import { Readiness } from "../posix/poller.ts";
import { resolveLinks } from "../real_path.ts";
import type { ServedRuns } from "./served_runs.ts";

Deno.permissions.revokeSync({ name: "ffi" });

// Errors such as a missing file are common here, and their stacks are never shown.
Error.stackTraceLimit = 0;

const localFiles = createLocalFiles((from, to) => writeAttributes(to, readAttributes(from)));

/** Loaded when first needed, as most file tools only read. */
let runs: Promise<ServedRuns> | undefined;
const servedRuns = () => runs ??= import("./served_runs.ts").then(({ ServedRuns }) => new ServedRuns());

/** How long the process blocks for the host's next message, when it has nothing else to do. */
const INPUT_WAIT_MS = 2;
const POLL_STDIN = new Int32Array(new ArrayBuffer(8)).fill(Readiness.readable, 1);

await serveRequests(serve, { pipes: standardPipes(awaitInput), onShutdown: async () => await (await runs)?.windUp() });

async function awaitInput(isWaiting: () => boolean): Promise<boolean> {
  await setImmediate();
  return isWaiting() && libc.poll(POLL_STDIN, 1n, INPUT_WAIT_MS) > 0;
}

async function serve(request: FileRequest, signal: AbortSignal, ask: Ask): Promise<unknown> {
  runs?.then((served) => served.noteOtherWork());

  switch (request.method) {
    case "begin":
      return await (await servedRuns()).serve(request.run, request.spec, ask);
    case "run":
      return await (await servedRuns()).call(request.run, request.call);
    case "drop":
      return await (await servedRuns()).drop(request.channel);
    default:
      return await serveTool(request, signal);
  }
}

async function serveTool(request: ToolRequest, signal: AbortSignal): Promise<unknown> {
  const { path, run } = request;

  async function tracked(realPath: () => string, change: () => Promise<unknown>): Promise<unknown> {
    if (run === undefined) return await change();

    const paths = await (await servedRuns()).call(run, ["prepareToReplace", realPath()]) as string[];
    try {
      return await change();
    } finally {
      await (await servedRuns()).call(run, ["recordResult", paths]);
    }
  }

  switch (request.method) {
    case "realPath":
      return await localFiles.realPath(verifiedPath(request), { signal });
    case "read": {
      const part = await localFiles.read(verifiedPath(request), request.range, { signal });
      return { ...part, bytes: part.bytes.toBase64() };
    }
    case "list":
      return await localFiles.list(verifiedPath(request), request.limits, { signal });
    case "write": {
      const file = { bytes: Uint8Array.fromBase64(request.bytes), mode: request.mode };
      return await tracked(() => resolveLinks(path), () => localFiles.write(verifiedPath(request), file, { signal }));
    }
    case "remove":
      return await tracked(
        () => join(resolveLinks(dirname(path)), basename(path)),
        () => localFiles.remove(path, { signal }),
      );
    case "removeStaleTempFiles":
      return removeStaleTempFiles(dirname(resolveLinks(path)), { includeEmpty: true });
  }
}

/** A script could move a link between the policy check of a call and the call itself. */
function verifiedPath({ method, path, checkedRealPath }: ToolRequest): string {
  if (checkedRealPath === undefined) return path;

  const mustExist = method === "read" || method === "list";
  if ((mustExist ? resolveExisting(path, method) : resolveLinks(path)) === checkedRealPath) return path;
  throw new ToolError(
    "denied",
    `${path} was moved or made a link after the policy had judged it. Make the call again.`,
  );
}

/** Resolving a missing path would need access to its folder, which a read-only call does not have. */
function resolveExisting(path: string, action: "read" | "list"): string {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    throw fileError(error, action, path);
  }
}
