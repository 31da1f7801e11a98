import { detectEncoding, type Encoding, isSurelyBinary, SAMPLE_BYTES } from "../../../../runtime/lib/encoding.ts";
import type { RawPath, SearchFolder } from "./search_folder.ts";

/** Enough to recognise nearly every binary format, and cheap to fetch from another machine. */
const START_BYTES = 32;
const FILES_PER_REQUEST = 1000;

/** A path that is no longer a regular file is in none of these. */
export interface Classified {
  text: Map<RawPath, Encoding>;
  binary: RawPath[];
  problems: Map<RawPath, string>;
}

/** Tells text files from binary ones, by the same rule as `read_file`. */
export async function classifyFiles(
  folder: Pick<SearchFolder, "sample">,
  paths: readonly RawPath[],
): Promise<Classified> {
  const { text, binary, problems }: Classified = { text: new Map(), binary: [], problems: new Map() };

  async function sampleEach(paths: readonly RawPath[], bytes: number, take: (path: RawPath, head: Uint8Array) => void) {
    for (let at = 0; at < paths.length; at += FILES_PER_REQUEST) {
      const some = paths.slice(at, at + FILES_PER_REQUEST);

      for (const [index, { head, problem }] of (await folder.sample(some, bytes)).entries()) {
        if (head) take(some[index]!, head);
        else if (problem) problems.set(some[index]!, problem);
      }
    }
  }

  const unsure: RawPath[] = [];
  await sampleEach(paths, START_BYTES, (path, start) => (isSurelyBinary(start) ? binary : unsure).push(path));
  await sampleEach(unsure, SAMPLE_BYTES, (path, head) => {
    const encoding = detectEncoding(head);
    if (encoding) text.set(path, encoding);
    else binary.push(path);
  });
  return { text, binary, problems };
}
