import type { Store } from "../../journal/store/store.ts";
import { type ChatSummary, SUMMARY_COLUMNS } from "./chat_store.ts";

/** The index holds trigrams, so a shorter word is looked for in the text itself. */
const MIN_INDEXED_CHARS = 3;
const MAX_WORDS = 32;
const MAX_EXCERPTS = 3;
const EXCERPT_REACH = 150;

export interface ChatQuery {
  owner: string;
  /** Words to find. No character in it is special. */
  text: string;
  roles: readonly string[];
  /** The id of a chat to leave out. */
  except?: string;
  limit: number;
}

export interface ChatMatch extends ChatSummary {
  excerpts: { role: string; text: string }[];
}

/** The chats that hold every word, anywhere in them. Those with the most matching messages come first. */
export function searchChats(store: Store, query: ChatQuery): { matches: ChatMatch[]; searched: number } {
  const { owner, text, roles, except = "", limit } = query;
  const words = [...new Set(text.toWellFormed().split(/[\s\0]+/).filter(Boolean))].slice(0, MAX_WORDS);

  const candidates = store.sql("SELECT number FROM chats WHERE owner = ? AND id != ?").all(owner, except);
  const hitsByWord = words.map((word) => Map.groupBy(messagesWith(store, word, roles), ({ chat }) => chat));

  const matches = candidates.map(({ number }) => Number(number))
    .filter((chat) => hitsByWord.every((hits) => hits.has(chat)))
    .map((chat) => ({ chat, messages: bestFirst(hitsByWord.flatMap((hits) => hits.get(chat)!)) }))
    .sort((a, b) => b.messages.length - a.messages.length || b.chat - a.chat)
    .slice(0, limit)
    .map(({ chat, messages }) => ({
      ...store.sql(`SELECT ${SUMMARY_COLUMNS} FROM chats WHERE number = ?`).get(chat) as unknown as ChatSummary,
      excerpts: messages.slice(0, MAX_EXCERPTS).map((message) => excerptOf(store, message, words)),
    }));
  return { matches, searched: candidates.length };
}

interface Hit {
  chat: number;
  number: number;
}

function messagesWith(store: Store, word: string, roles: readonly string[]): Hit[] {
  const select = "SELECT chat, number FROM messages WHERE role IN (SELECT value FROM json_each(?1)) AND";

  const [condition, pattern] = Array.from(word).length >= MIN_INDEXED_CHARS
    ? ["number IN (SELECT rowid FROM message_index WHERE message_index MATCH ?2)", `"${word.replaceAll('"', '""')}"`]
    : ["text GLOB ?2", `*${Array.from(word, inEitherCase).join("")}*`];
  return store.sql(`${select} ${condition}`).all(JSON.stringify(roles), pattern) as unknown as Hit[];
}

/** One character as a GLOB pattern. LIKE would fold the case of ASCII letters only. */
function inEitherCase(char: string): string {
  const cases = new Set([char, char.toLowerCase(), char.toUpperCase()].filter((form) => form.length === char.length));
  return cases.size > 1 || "*?[".includes(char) ? `[${[...cases].join("")}]` : char;
}

/** The messages that have the most of the words come first. */
function bestFirst(hits: Hit[]): number[] {
  return Array.from(Map.groupBy(hits, ({ number }) => number))
    .sort(([a, wordsOfA], [b, wordsOfB]) => wordsOfB.length - wordsOfA.length || a - b)
    .map(([number]) => number);
}

function excerptOf(store: Store, message: number, words: readonly string[]): ChatMatch["excerpts"][number] {
  const row = store.sql("SELECT role, text FROM messages WHERE number = ?").get(message)!;
  const text = String(row.text);

  const at = Math.max(0, text.search(new RegExp(words.map(RegExp.escape).join("|"), "iu")));
  const [start, end] = [Math.max(0, at - EXCERPT_REACH), at + 2 * EXCERPT_REACH];
  const excerpt = [start > 0 ? "…" : "", text.slice(start, end).toWellFormed(), end < text.length ? "…" : ""];
  return { role: String(row.role), text: excerpt.join("") };
}
