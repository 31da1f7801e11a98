/** The list of tools in the description of `execute_code`. */

import { clip } from "../../runtime/lib/text.ts";
import { callSignatureOf, typeOf } from "../../runtime/tool/stubs/help.ts";
import { shapeOf } from "../../runtime/tool/stubs/shape.ts";
import type { ToolSchema } from "../../runtime/tool/user_tool.ts";

/** What the list may take. */
const LISTING_BYTES = 6400;
/** The user's tools and MCP tools may take this much, if that lists them all. A model then needs no search. */
const COMPLETE_LISTING_BYTES = 10_000;
/** Built-in tools get at least this, which is enough for those that most scripts use. */
const MIN_BUILT_IN_BYTES = 2600;

const MAX_SUMMARY_CHARS = 160;
const MAX_FAMILIES = 20;
const MAX_COMMON_FIELDS = 10;

/** A result that is shorter than this is repeated rather than named. */
const MIN_SHARED_CHARS = 30;

const MOST_USED = ["read_file", "write_file", "patch", "search_files", "list_files", "terminal", "http_request"];

const MCP_FIELDS = "result,structuredContent,attachments";
const MCP_RESULT = "Mcp<T> = {result: str, structuredContent?: T, attachments?: {type: str, …}[]}  # result is text";

interface Entry {
  name: string;
  call: string;
  /** Left out where there is no room for it. */
  result?: string;
  /** The starts of `result` that end after a field. */
  starts: string[];
  summary: string;
}

/** The user's tools and MCP tools come first, since a model knows nothing else about them. */
export function listTools(tools: readonly ToolSchema[], isBuiltIn: (name: string) => boolean): string[] {
  const { own = [], builtIn = [] } = Object.groupBy(tools, ({ name }) => isBuiltIn(name) ? "builtIn" : "own");
  // Servers are registered as they answer, and the text should not depend on that.
  const server = ({ name }: ToolSchema) => name.startsWith("mcp_") ? familyOf(name) : "";
  own.sort((a, b) => server(a).localeCompare(server(b), "en"));
  builtIn.sort((a, b) => Number(MOST_USED.includes(b.name)) - Number(MOST_USED.includes(a.name)));

  const first = allOf(own, COMPLETE_LISTING_BYTES) ??
    someOf(own, LISTING_BYTES - (builtIn.length > 0 ? MIN_BUILT_IN_BYTES : 0));
  const entries = [...first, ...someOf(builtIn, Math.max(MIN_BUILT_IN_BYTES, LISTING_BYTES - bytesOf(first)))];

  const listed = new Set(entries.map(({ name }) => name));
  const rest = [...own, ...builtIn].filter(({ name }) => !listed.has(name));
  const isWhole = rest.length === 0 && entries.every(({ result }) => result !== undefined);
  return [...render(entries), ...isWhole ? [] : [describeRest(rest)]];
}

/** Every tool, if need be without the longest results. */
function allOf(tools: readonly ToolSchema[], maxBytes: number): Entry[] | undefined {
  const entries = [];
  let bytes = 0;

  for (const entry of tools.values().map(entryOf)) {
    if ((bytes += bytesOf([{ ...entry, result: undefined }])) > maxBytes) return undefined;
    entries.push(entry);
  }
  for (const entry of entries.toSorted((a, b) => b.result!.length - a.result!.length)) {
    if (bytesOf(entries) <= maxBytes) break;
    entry.result = undefined;
  }
  return entries;
}

/** The first tools that fit. One that is too long by itself does not keep out those after it. */
function someOf(tools: readonly ToolSchema[], maxBytes: number): Entry[] {
  const entries = [];

  for (const entry of tools.values().map(entryOf)) {
    if (bytesOf([...entries, entry]) <= maxBytes) entries.push(entry);
    else if (bytesOf([entry]) < maxBytes / 4) break;
  }
  return entries;
}

function entryOf(tool: ToolSchema): Entry {
  const shape = shapeOf(tool.output_schema);
  const fields = shape.kind === "object" ? shape.fields : [];
  const isMcp = fields.map(({ name }) => name).join() === MCP_FIELDS;

  return {
    name: tool.name,
    call: callSignatureOf(tool),
    result: isMcp ? `Mcp<${typeOf(fields[1]!.shape)}>` : typeOf(shape),
    starts: (isMcp ? [] : fields.slice(0, MAX_COMMON_FIELDS))
      .map((_, at) => typeOf({ kind: "object", fields: fields.slice(0, at + 1) }).slice(0, -1)),
    summary: firstSentence(tool.description),
  };
}

function firstSentence(description: string): string {
  const [paragraph = ""] = description.trim().slice(0, 4 * MAX_SUMMARY_CHARS).split(/\n\s*\n/);
  const [sentence = ""] = paragraph.replace(/\s+/g, " ").split(/(?<=(?<!\b(?:e\.g|i\.e|etc|vs))[.!?]) |(?<=[。！？])/);
  return clip(sentence, MAX_SUMMARY_CHARS);
}

/** A line for each tool, and then one for each result that several of them share. */
function render(given: readonly Entry[]): string[] {
  const common = commonStart(given);
  const entries = given.map((entry) =>
    common && entry.starts.includes(common) ? { ...entry, result: entry.result?.replace(common, "{...Common") } : entry
  );
  const shared = Map.groupBy(entries, ({ result = "" }) => result).entries()
    .filter(([result, users]) => users.length > 1 && result.length >= MIN_SHARED_CHARS);
  const names = new Map(shared.map(([result], at) => [result, `Result${at + 1}`]));

  return [
    ...entries.map(({ call, result, summary }) =>
      `${call}${result ? ` -> ${names.get(result) ?? result}` : ""}${summary && `  # ${summary}`}`
    ),
    ...names.entries().map(([result, name]) => `${name} = ${result}`),
    ...common ? [`Common = ${common}}`] : [],
    ...entries.some(({ result }) => result?.startsWith("Mcp<")) ? [MCP_RESULT] : [],
  ];
}

/** The leading fields that different results repeat most, as those of the browser's tools do. */
function commonStart(entries: readonly Entry[]): string | undefined {
  const distinct = new Map(entries.flatMap(({ result, starts }) => result ? [[result, starts] as const] : []));
  const savings = Map.groupBy(distinct.values().flatMap((starts) => starts), (start) => start).entries()
    .map(([start, { length }]) => ({ start, saved: (length - 1) * (start.length - MIN_SHARED_CHARS) }));

  return savings.filter(({ saved }) => saved > 0).toArray().sort((a, b) => b.saved - a.saved)[0]?.start;
}

/** As a request carries them, in JSON. */
function bytesOf(entries: readonly Entry[]): number {
  return new TextEncoder().encode(JSON.stringify(render(entries).join("\n"))).length;
}

function describeRest(rest: readonly ToolSchema[]): string {
  if (rest.length === 0) return "describe_tools(names) gives the results that are left out. Scripts can call it.";

  const families = Array.from(Map.groupBy(rest, ({ name }) => familyOf(name)))
    .sort(([, a], [, b]) => b.length - a.length).slice(0, MAX_FAMILIES)
    .map(([start, tools]) => tools.length === 1 ? tools[0]!.name : `${start.slice(0, 40)}… (${tools.length})`);
  const hint =
    "Find them with search_tools(query), and read their schemas with describe_tools(names). Scripts can call both.";
  return `And ${rest.length} more: ${families.join(", ")}. ${hint}`;
}

function familyOf(name: string): string {
  return /^(mcp_)?[^_]*/.exec(name)![0];
}
