/** The SQL that finds runs by their metadata, or by a search. */

import type { Store } from "./store/store.ts";

/** Counting the runs with a label stops here. */
const MAX_COUNTED = 2000;

export interface RunFilters {
  /** Only runs that have all of these labels. */
  metadata?: Record<string, string>;
  /** Only runs whose title has this text, or whose id starts with it, in any case. */
  search?: string;
}

interface FilterSql {
  /** Replaces the table `runs`, if an index of labels is the quicker way in. */
  source?: string;
  /** The column that holds a run's number, in the order of the index. */
  number: string;
  conditions: string;
  values: string[];
}

export function filterSql(store: Store, { metadata = {}, search }: RunFilters): FilterSql {
  const labels = rarestFirst(store, Object.entries(metadata));
  const conditions: string[] = labels.map((_, index) =>
    index === 0
      ? "AND key = ? AND value = ?"
      : "AND EXISTS (SELECT 1 FROM run_metadata WHERE key = ? AND value = ? AND run = number)"
  );
  const values = labels.flat();

  if (search) {
    const [test, pattern] = titleTest(search.toWellFormed().replaceAll("\0", "\ufffd"));
    const id = search.toLowerCase();

    // Reading every id would take as long again as reading the titles, so they are looked up in their index.
    conditions.push(`AND (${test} OR +number IN (SELECT number FROM runs WHERE id >= ? AND id < ?))`);
    values.push(pattern, id, `${id}~`);
  }

  const from = labels.length > 0
    ? { source: "run_metadata CROSS JOIN runs ON number = run", number: "run" }
    : { number: "number" };
  return { ...from, conditions: conditions.join(" "), values };
}

function rarestFirst(store: Store, labels: [string, string][]): [string, string][] {
  if (labels.length < 2) return labels;

  const count = store.sql(
    `SELECT count(*) AS n FROM (SELECT 1 FROM run_metadata WHERE key = ? AND value = ? LIMIT ${MAX_COUNTED})`,
  );
  return labels.map((label) => ({ label, runs: Number(count.get(...label)?.n) }))
    .sort((a, b) => a.runs - b.runs).map(({ label }) => label);
}

/** `LIKE` is quicker, but ignores the case of ASCII letters only. */
function titleTest(text: string): [sql: string, pattern: string] {
  if (/^[ -~]*$/.test(text)) return ["title LIKE ? ESCAPE '\\'", `%${text.replace(/[\\%_]/g, "\\$&")}%`];

  const parts = Array.from(text, (character) => {
    const cases = new Set([character, character.toLowerCase(), character.toUpperCase()]);
    const single = [...cases].filter((one) => [...one].length === 1);
    return single.length > 1 || "*?[".includes(character) ? `[${single.join("")}]` : character;
  });
  return ["title GLOB ?", `*${parts.join("")}*`];
}
