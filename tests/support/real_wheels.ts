import assert from "node:assert/strict";
import { join } from "node:path";
import { writeAtomically } from "../../runtime/lib/fs.ts";
import { sha256 } from "../../runtime/lib/hash.ts";
import { download, folderUrl } from "../../runtime/sandbox/packages/download.ts";
import { indexOfPip, PAGE_TYPES, readProjectPage } from "../../runtime/sandbox/packages/package_index.ts";
import { SHARED_CACHE } from "./runtime.ts";

const FOLDER = join(SHARED_CACHE, "test_wheels");

/**
 * The paths of published pure-Python wheels, given as `{ six: "1.17.0" }`. Each is fetched once, from the index that the
 * product would use. Returns `undefined` if one is not cached and this machine has no index, so that the caller can
 * skip its test. A failed download throws.
 */
export async function realWheels(versions) {
  await Deno.mkdir(FOLDER, { recursive: true, mode: 0o700 });

  const cached = Array.from(Deno.readDirSync(FOLDER), ({ name }) => ({ filename: name }));
  const signal = new AbortController().signal;
  const paths = [];
  let index;

  for (const [name, version] of Object.entries(versions)) {
    const isWanted = ({ filename }) =>
      filename.startsWith(`${name.replaceAll("-", "_")}-${version}-`) && filename.endsWith("py3-none-any.whl");
    let wheel = cached.find(isWanted);

    if (!wheel) {
      index ??= await indexOfPip("python3", signal).then(
        folderUrl,
        (error) => console.warn(`Skipping a test. ${error.message}`),
      );
      if (!index) return undefined;

      const page = await download(new URL(`${name}/`, index), { baseUrl: index, signal, accept: PAGE_TYPES });
      wheel = readProjectPage(page).find(isWanted);
      assert.ok(wheel, `The index has no pure wheel of ${name} ${version}.`);

      const { bytes } = await download(new URL(wheel.url), { baseUrl: index, signal });
      if (wheel.hashes.sha256) assert.equal(sha256(bytes), wheel.hashes.sha256.toLowerCase(), wheel.filename);
      // Tests that run in parallel may both fetch it, but neither sees half a file.
      await writeAtomically(join(FOLDER, wheel.filename), [bytes]);
    }
    paths.push(join(FOLDER, wheel.filename));
  }
  return paths;
}
