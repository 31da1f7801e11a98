// A project with its own node_modules, and aliases in its package.json.
import fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, relative } from "node:path";

const project = {
  "package.json": { name: "shop", exports: "./own.mjs", imports: { "#lib/*": "./lib/*.mjs", "#utils": "lodash" } },
  "own.mjs": "export default 'own'",
  "lib/count.mjs": "export { default as own } from 'shop'; export { default as utils } from '#utils'",
  "node_modules/lodash/package.json": { main: "main" },
  "node_modules/lodash/main.js": "require('net'); module.exports = { outer: true, inner: require('inner') }",
  "node_modules/lodash/part.js": "exports.later = () => import('inner')",
  "node_modules/lodash/node_modules/inner/index.js": "module.exports = 'nested'",
  "node_modules/inner/index.js": "module.exports = 'top'",
  "node_modules/@a/dual/package.json": {
    type: "module",
    exports: { ".": { import: "./esm.js", require: "./common.cjs" }, "./parts/*": "./parts/*.js", "./parts/x": null },
  },
  "node_modules/@a/dual/esm.js": "import inner from 'inner'; export const kind = await `esm ${inner}`",
  "node_modules/@a/dual/common.cjs": "exports.kind = 'common'",
  "node_modules/@a/dual/parts/a.js": "const none = null, name = () => 'a'\nnone?.()\nexport default name?.()",
  "node_modules/.store/linked/node_modules/linked/index.js": "module.exports = require('inner')",
  "node_modules/.store/linked/node_modules/inner/index.js": "module.exports = 'beside the link'",
};
for (const [path, content] of Object.entries(project)) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}
fs.symlinkSync(".store/linked/node_modules/linked", "node_modules/linked");
fs.writeFileSync("use.mjs", "export { own, utils } from '#lib/count'; export { kind } from '@a/dual'");

const require = createRequire(import.meta.url);
console.log(require("lodash"), require("inner"), require("linked"), require("@a/dual"));
console.log((await require("lodash/part").later()).default, (await import("@a/dual/parts/a")).default);
console.log(relative(".", require.resolve("lodash")), relative(".", new URL(import.meta.resolve("@a/dual")).pathname));

// Node has already found that the script's own folder has no package.json.
fs.mkdirSync("app");
for (const name of ["package.json", "own.mjs", "lib", "use.mjs"]) fs.renameSync(name, `app/${name}`);
const used = await import("./app/use.mjs");
console.log(used.own, used.kind, used.utils === require("lodash"));

for (const name of ["@a/dual/esm.js", "@a/dual/parts/x", "lodash/absent.js", "#absent"]) {
  console.log(await import(name).catch((error) => error.code));
}
