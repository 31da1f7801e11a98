import { fromRaw, type RawPath } from "./search_folder.ts";

/** Well within what any system allows the arguments of a command. */
const MAX_BATCH_LENGTH = 100_000;

/** ripgrep enters a hidden or ignored folder only if a glob matches the folder itself. */
export function foldersNamedIn(glob: string): string[] {
  const [start = ""] = /^[^*?[{\\!]*\//.exec(glob) ?? [];
  const names = start.split("/").filter(Boolean);
  return names.map((_, depth) => `/${names.slice(0, depth + 1).join("/")}/`);
}

export function literal(path: string): string {
  return path.replace(/[\\*?[\]{}! ]/g, "\\$&");
}

export function foldersAbove(path: RawPath): RawPath[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/**
 * Splits paths into runs, each with the arguments that lead ripgrep to those files and few others. Given the paths
 * themselves, it would follow a link that has taken a file's place, and a name that is not UTF-8 could not be passed.
 */
export function* inBatches(paths: readonly RawPath[]): Generator<{ paths: Set<RawPath>; filters: string[] }> {
  for (let at = 0; at < paths.length;) {
    const batch = new Set<RawPath>();
    const reached = new Set<RawPath>();

    for (let length = 0; at < paths.length && length < MAX_BATCH_LENGTH; at++) {
      const path = paths[at]!;
      batch.add(path);

      for (const step of [...foldersAbove(path), path]) {
        if (!reached.has(step)) length += step.length + "--glob=/ ".length;
        reached.add(step);
      }
    }

    const globs = new Set(reached.values().map(globFor));
    yield { paths: batch, filters: ["--no-ignore", "--glob=!*", ...globs.values().map((glob) => `--glob=/${glob}`)] };
  }
}

/** A `?` matches one byte. It replaces what a glob cannot hold, such as trailing white space, which ripgrep trims. */
function globFor(path: RawPath): string {
  const text = fromRaw(path);
  if (text === undefined) return literal(path).replace(/[^ -~]/g, "?");

  return literal(text).replace(/[^\S ]$|\x85$/, (space) => "?".repeat(new TextEncoder().encode(space).length));
}
