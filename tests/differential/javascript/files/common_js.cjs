const fs = require("fs");

const modules = {
  "a.js": `exports.early = 1; const b = require("./b"); exports.late = b.sawEarly;`,
  "b.js":
    `const a = require("./a.js"); module.exports = { sawEarly: [a.early, a.late, module.loaded, !module.parent] };`,
  "folder/index.js": `#!/usr/bin/env node\nmodule.exports = require("../settings").name;\nreturn;\nthrow 1;`,
  "package/package.json": `{ "main": "src/start" }`,
  "package/src/start.js": `"use strict"; module.exports = [__filename, (function () { return this })()];`,
  "settings.json": `\uFEFF{ "name": "n" }`,
  "fails.js": `globalThis.tries = (globalThis.tries ?? 0) + 1; throw new Error("try " + tries);`,
  "bad.json": `{`,
};
for (const [name, source] of Object.entries(modules)) {
  fs.mkdirSync(require("path").dirname(`lib/${name}`), { recursive: true });
  fs.writeFileSync(`lib/${name}`, source);
}
fs.symlinkSync("lib/a.js", "link.js");

console.log(require("./lib/a"), require("./link") === require(`${__dirname}/lib/a.js`), require.main === module);
console.log(require("./lib/folder"), require("./lib/package/"), require.resolve("./lib/folder"), require.resolve("fs"));

fs.writeFileSync("lib/settings.json", `{ "name": "new" }`);
console.log(require("./lib/settings.json").name);
delete require.cache[require.resolve("./lib/settings.json")];
console.log(require("./lib/settings.json").name);

for (const name of ["fails", "fails", "bad.json", "none"]) {
  try {
    require(`./lib/${name}`);
  } catch ({ name, code, message }) {
    console.log(name, code, message.split(/:| from|\n/)[0]);
  }
}
