/**
 * A folder as one text file, which diffs well and which no formatter touches. Each file follows a line `=== path`, and
 * a store is there as the SQL that makes it. `{root}` stands for the folder's own path.
 */

import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const ROOT = "{root}";
const STORE = "store.db";

export async function pack(root, patterns) {
  const paths = globSync(patterns, { cwd: root }).filter((path) => Deno.statSync(join(root, path)).isFile).sort();
  const read = (path) => path.endsWith(STORE) ? dump(path) : Deno.readTextFile(path);

  const parts = await Promise.all(paths.map(async (path) => `=== ${path}\n${await read(join(root, path))}\n`));
  return parts.join("").replaceAll(root, ROOT);
}

export async function unpack(text, root) {
  const [, ...parts] = text.replaceAll(ROOT, root).split(/^=== (.*)\n/m);

  for (let at = 0; at < parts.length; at += 2) {
    const [path, content] = [join(root, parts[at]), parts[at + 1].slice(0, -1)];
    await Deno.mkdir(dirname(path), { recursive: true });

    if (path.endsWith(STORE)) restore(path, content);
    else await Deno.writeTextFile(path, content);
  }
}

/** The search index is left out: its triggers fill it again as the messages go in. */
function dump(path) {
  using store = new DatabaseSync(path);
  const all = (sql) => store.prepare(sql).all();

  const kinds = new Map(all("PRAGMA table_list").map(({ name, type }) => [name, type]));
  const objects = all("SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'")
    .filter(({ name }) => kinds.get(name) !== "shadow");

  const rows = objects.filter(({ name }) => kinds.get(name) === "table").flatMap(({ name: table }) => {
    const values = all(`PRAGMA table_info(${table})`).map(({ name }) => `quote("${name}")`).join(" || ', ' || ");
    return all(`SELECT ${values} AS row FROM ${table}`).map(({ row }) => `INSERT INTO ${table} VALUES (${row})`);
  });

  const version = `PRAGMA user_version = ${all("PRAGMA user_version")[0].user_version}`;
  return [version, ...objects.map(({ sql }) => sql), ...rows].map((statement) => `${statement};\n`).join("");
}

function restore(path, sql) {
  using store = new DatabaseSync(path);
  store.exec(`BEGIN; ${sql} COMMIT;`);
}
