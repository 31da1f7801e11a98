import { basename, join } from "node:path";
import { isRecord, stringifyWithoutSpelling } from "../lib/json.ts";
import type { Intent } from "../tool/tool.ts";
import type { PathPolicy } from "./path_policy.ts";

/** A call as rules see it, `name {json arguments}`, with its paths from the workspace, from `~` and from the root. */
type Form = readonly [string, ...string[]];

export interface CallSpellings {
  /** The call with every link in its paths followed. This is what an approval remembers. */
  real: Form;
  /** The call as written, and with its paths normalised. */
  others: readonly Form[];
}

const WORD = /\S+/g;

/** This works for any tool: an argument, or a word in one, is a path if it resolves to one of the intent's paths. */
export function callSpellings(
  { tool, args, intent }: { tool: string; args: unknown; intent: Intent },
  pathPolicy: PathPolicy,
): CallSpellings {
  const written: Form = [`${tool} ${stringifyWithoutSpelling(args)}`];
  const paths = new Set(intent.paths?.map(({ path }) => pathPolicy.absolute(path)));
  if (paths.size === 0) return { real: written, others: [] };

  // An argument can be a whole file, so each is searched once, and each distinct spelling is serialised once.
  const names = new Set(Array.from(paths, (path) => basename(path)));
  const isPath = (text: string) => text !== "" && paths.has(pathPolicy.absolute(text));
  const isPathWord = (word: string) => names.has(basename(word)) && isPath(word);
  const texts = Array.from(new Set(stringsIn(args)), (text) => {
    return { text, isPath: isPath(text), hasPathWord: text.matchAll(WORD).some(([word]) => isPathWord(word)) };
  }).filter(({ isPath, hasPathWord }) => isPath || hasPathWord);
  const serialised = new Map([[JSON.stringify(texts.map(({ text }) => text)), written[0]]]);

  function form(links: "absolute" | "real", { wordsOnly = false } = {}): Form {
    const inStyle = (style: keyof ReturnType<PathPolicy["spellings"]>) => {
      const respell = (path: string) =>
        join(pathPolicy.spellings(pathPolicy[links](path))[style], path.endsWith("/") ? "/" : "");
      const respellWords = (text: string) => text.replace(WORD, (word) => isPathWord(word) ? respell(word) : word);

      const respelled = new Map(
        texts.map(({ text, isPath }) => [text, isPath && !wordsOnly ? respell(text) : respellWords(text)]),
      );
      return serialised.getOrInsertComputed(
        JSON.stringify([...respelled.values()]),
        () => `${tool} ${stringifyWithoutSpelling(mapStrings(args, (text) => respelled.get(text) ?? text))}`,
      );
    };
    return [inStyle("fromWorkspace"), inStyle("fromHome"), inStyle("fromRoot")];
  }

  // Read as a single path, `Delete File: a/../b` also resolves to `b`, so rules must see the word-by-word form too.
  const byWords = [form("absolute", { wordsOnly: true }), form("real", { wordsOnly: true })];
  return { real: form("real"), others: [written, form("absolute"), ...byWords] };
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(stringsIn) : [];
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isRecord(value)) return value;

  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}
