import { basename, join } from "node:path";
import { isRecord, stringifyJson } from "../lib/json.ts";
import type { PathPolicy } from "./path_policy.ts";
import type { ProposedCall } from "./policy.ts";

/** A call as rules see it, `name {json arguments}`, with its paths from the workspace, from `~` and from the root. */
type Form = readonly [string, ...string[]];

export interface CallSpellings {
  /** With every link followed. This is what an approval remembers. */
  real: Form;
  /** As it was written, and as it reads with its paths in normal form. */
  others: readonly Form[];
}

/** No tool is known by name: an argument, or a word in one, is a path if it leads to one that the intent names. */
export function callSpellings({ tool, args, intent }: ProposedCall, pathPolicy: PathPolicy): CallSpellings {
  const written: Form = [`${tool} ${stringifyJson(args)}`];
  const paths = new Set(intent.paths?.map(({ path }) => pathPolicy.absolute(path)));
  if (paths.size === 0) return { real: written, others: [] };

  const names = new Set(Array.from(paths, (path) => basename(path)));
  const isPath = (text: string) => text !== "" && paths.has(pathPolicy.absolute(text));

  function form(links: "absolute" | "real", { wordsOnly = false } = {}): Form {
    const inStyle = (style: keyof ReturnType<PathPolicy["spellings"]>) => {
      const respell = (path: string) =>
        join(pathPolicy.spellings(pathPolicy[links](path))[style], path.endsWith("/") ? "/" : "");

      const respelled = mapStrings(args, (text) => {
        if (!wordsOnly && isPath(text)) return respell(text);
        return text.replace(/\S+/g, (word) => names.has(basename(word)) && isPath(word) ? respell(word) : word);
      });
      return `${tool} ${stringifyJson(respelled)}`;
    };
    return [inStyle("fromWorkspace"), inStyle("fromHome"), inStyle("fromRoot")];
  }

  // `Delete File: a/../b` leads to `b` as a whole too, so both readings count.
  const byWords = [form("absolute", { wordsOnly: true }), form("real", { wordsOnly: true })];
  return { real: form("real"), others: [written, form("absolute"), ...byWords] };
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isRecord(value)) return value;

  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}
