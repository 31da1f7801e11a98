import { ToolError } from "../../../runtime/lib/errors.ts";

/** Writes `uris` in order, `size` at a time. A failure says how far it got, as those writes stand. */
export async function inBatches(
  uris: string[],
  size: number,
  write: (batch: string[], start: number) => Promise<void>,
): Promise<void> {
  for (let start = 0; start < uris.length; start += size) {
    try {
      await write(uris.slice(start, start + size), start);
    } catch (error) {
      if (start === 0 || !(error instanceof ToolError)) throw error;
      throw new ToolError(error.code, `The first ${start} of ${uris.length} items were done. Then: ${error.message}`);
    }
  }
}
