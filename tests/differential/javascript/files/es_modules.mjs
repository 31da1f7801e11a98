import fs from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const modules = {
  "counter.mjs": `export let count = 0;
export function add() { count++; return this }
export default class { static kind = "unnamed" }
export const { a, b: [c] } = { a: 1, b: [2] };
export { count as "the count" };`,
  "user.mjs": `import { count, add } from "./counter.mjs"
const before = count
add()
export const seen = [before, count, add(), this];
export const change = () => { count = 5 };
export * from "./counter.mjs";
export * as all from "./counter.mjs";
export { default as Kind, a as first } from "./counter.mjs";
export { join } from "node:path";
export default (() => {});`,
  "even.mjs": `import odd from "./odd.mjs";
export function even(n) { return n === 0 || odd(n - 1) }
export const late = 1;
console.log("even", odd(3), odd.name);`,
  "odd.mjs": `import { even, late } from "./even.mjs";
export default function (n) { return n !== 0 && even(n - 1) }
try { late } catch (error) { console.log("odd", even(2), error.name) }`,
  "slow.mjs": `console.log("slow starts"); export const value = await new Promise((done) => setTimeout(done, 2, 7));`,
  "quick.mjs": `console.log("quick runs");`,
  "both.mjs": `import { value } from "./slow.mjs"; import "./quick.mjs"; console.log("both", value);`,
  "meta.mjs": `export const { url, dirname, filename } = import.meta;
export const sibling = (await import("./counter.mjs")).a;`,
  "old.cjs": `exports.named = 1; exports.where = [__dirname, __filename, require.main === module, this === exports];`,
  "data.json": `{ "list": [1] }`,
  "mixed.mjs": `import old, { named } from "./old.cjs";
import data from "./data.json" with { type: "json" };
export default [old.where, named, data];`,
  "lacks.mjs": `import { nothing } from "./counter.mjs"; console.log("never", nothing);`,
  "lost.mjs": `import "./quick.mjs?again"; import "./none.mjs";`,
  "throws.mjs": `await 0; throw new RangeError("late");`,
  "broken.mjs": `export const = 1;`,
};
fs.mkdirSync("lib");
for (const [name, source] of Object.entries(modules)) fs.writeFileSync(`lib/${name}`, source);

const user = await import("./lib/user.mjs");
console.log(user.seen, user.count, user.all["the count"], user.Kind.kind, user.default.name, Object.keys(user));
console.log(user.all === await import(new URL("lib/counter.mjs", import.meta.url)), await import("./lib/slow.mjs?a"));
console.log((await import("./lib/counter.mjs?fresh")).count, await Promise.resolve().then(user.change).catch(String));

await import("./lib/even.mjs");
await import("./lib/both.mjs");
console.log({ ...await import("./lib/meta.mjs") }, (await import("./lib/mixed.mjs")).default);
console.log(createRequire(import.meta.url)("./lib/old.cjs").named, process.argv[1] === fileURLToPath(import.meta.url));

for (const name of ["lacks", "lost", "throws", "broken", "none"]) {
  await import(`./lib/${name}.mjs`).catch((error) => console.log(name, error.name, error.code));
}
