/** A script's stdin. It is read on demand through an internal tool, so the journal has every byte that the script saw. */

import { Buffer } from "node:buffer";
import { z } from "zod";
import { settlesWithin, untilAborted } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";
import { escapeBytes } from "../lib/escaped_bytes.ts";
import { MIB } from "../lib/limits.ts";
import type { InternalTool } from "../tool/tool.ts";

/** The guests repeat this name. If a call to it fails, the run ends, so that no script takes that for the end of input. */
export const READ_STDIN = "stdin.read";

const MAX_BYTES = 64 * MIB;
/** A byte may take six characters of JSON, and a part must fit in a frame. */
const PART_BYTES = 8 * MIB;
const CHUNK_BYTES = 256 * 1024;

/** How long a part waits for more after its first byte. Most input is then in the journal whole, with its end. */
const GATHER_MS = 100;

const TOO_LARGE = `The script's stdin is larger than ${MAX_BYTES / MIB} MiB. Have the script open a file instead.`;
const NOT_RECORDED = "The script reads more of its stdin than the journal has. Start a new run, with the same input.";

type Source = Pick<typeof Deno.stdin, "read">;

/** Returns the next part of the input. `data` is escaped bytes, and is empty only at the end. */
type ReadPart = () => Promise<{ data: string; is_last: boolean }>;

/** It leaves the source untouched until the first call. */
export function partReader(source: Source): ReadPart {
  let total = 0;
  let hasEnded = false;
  let pending: Promise<Uint8Array> | undefined;
  let latest: ReturnType<ReadPart> | undefined;

  async function readChunk(): Promise<Uint8Array> {
    const buffer = new Uint8Array(CHUNK_BYTES);
    return buffer.slice(0, await source.read(buffer) ?? 0);
  }

  async function readPart(): ReturnType<ReadPart> {
    const chunks: Uint8Array[] = [];
    const start = total;
    let deadline: number | undefined;

    while (!hasEnded && total - start < PART_BYTES) {
      pending ??= readChunk();
      if (deadline && !await settlesWithin(pending, Math.max(deadline - performance.now(), 0))) break;

      const chunk = await pending;
      pending = undefined;
      deadline ??= performance.now() + GATHER_MS;
      hasEnded = chunk.length === 0;
      chunks.push(chunk);
      if ((total += chunk.length) > MAX_BYTES) throw new ToolError("limit_exceeded", TOO_LARGE);
    }
    return { data: escapeBytes(Buffer.concat(chunks)), is_last: hasEnded };
  }

  return () => latest = latest?.then(readPart) ?? readPart();
}

export function stdinTool(): InternalTool {
  return {
    name: READ_STDIN,
    effects: [],
    input: z.strictObject({}),

    run(_args, { scope, signal }) {
      if (!scope.readStdin) throw new ToolError("unavailable", NOT_RECORDED);
      return untilAborted(scope.readStdin(), signal);
    },
  };
}
