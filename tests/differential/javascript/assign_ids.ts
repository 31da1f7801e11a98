type Row = { id: string; name: string };

const started: number = performance.now();
const users = JSON.parse((await tools.read_file({ path: "data/users.json" })).content) as { name: string }[];
const rows = users.map(({ name }) => ({ id: crypto.randomUUID(), name } satisfies Row));

await tools.write_file({ path: "out/ids.jsonl", content: rows.map((row) => JSON.stringify(row)).join("\n") });
const uuid = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}";
const { counts } = await tools.search_files({ pattern: uuid, path: "out", output_mode: "count" });

console.log(counts, new Set(rows.map(({ id }) => id)).size);
console.log(crypto.getRandomValues(new Uint32Array(8)).some(Boolean), performance.now() > started);
