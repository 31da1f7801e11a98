import { statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

export const PAGE_BYTES = 4096;

/** A second process that has the store open and has run `sql`, until it is released or disposed of. */
export async function holdStore(home, sql = "SELECT count(*) FROM runs") {
  const program = `
    import { DatabaseSync } from "node:sqlite";
    const store = new DatabaseSync(Deno.args[0]);
    store.exec("PRAGMA busy_timeout = 10000");
    store.exec(Deno.args[1]);
    console.log("ready");
    await new Response(Deno.stdin.readable).text();
    store.close();`;

  const args = ["eval", program, join(home, "store.db"), sql];
  const child = new Deno.Command(Deno.execPath(), { args, stdin: "piped", stdout: "piped" }).spawn();
  const output = child.stdout.getReader();
  if ((await output.read()).done) throw new Error(`The second process could not run ${sql}.`);
  await output.cancel();

  let ending;
  const release = () => ending ??= child.stdin.close().then(() => child.status);
  return { release, [Symbol.asyncDispose]: release };
}

/** A second process that holds the store's write lock. */
export function lockStore(home) {
  return holdStore(home, "BEGIN IMMEDIATE");
}

/** The rows of one statement, as another connection finds them. */
export function query(home, sql, ...values) {
  using store = new DatabaseSync(join(home, "store.db"));
  store.exec("PRAGMA busy_timeout = 10000");
  return store.prepare(sql).all(...values).map((row) => ({ ...row }));
}

/** The store and its write-ahead log. */
export function bytesOnDisk(home) {
  const sizeOf = (name) => statSync(join(home, name), { throwIfNoEntry: false })?.size ?? 0;
  return sizeOf("store.db") + sizeOf("store.db-wal");
}

/** Only for a store that this process does not have open: closing the file would drop SQLite's locks. */
export function overwrite(home, offset, bytes) {
  using file = Deno.openSync(join(home, "store.db"), { write: true });
  file.seekSync(offset, Deno.SeekMode.Start);
  file.writeSync(bytes);
}

/** Pages count from 1. */
export function damagePage(home, page, fill = 0xff) {
  overwrite(home, (page - 1) * PAGE_BYTES, new Uint8Array(PAGE_BYTES).fill(fill));
}

/** SQLite opens a file of a later format for reading only. Unlike a file's mode, that holds for root too. */
export function makeReadOnly(home) {
  overwrite(home, 18, Uint8Array.of(3));
}

/** The size of the journal as the store keeps it, once it has been checked against the sizes of the runs. */
export function journalBytes(home) {
  const [{ size, sum }] = query(home, "SELECT size, (SELECT total(size) FROM runs) AS sum FROM journal");
  if (size !== sum) throw new Error(`The journal's size is ${size}, and its runs add up to ${sum}.`);
  return size;
}
