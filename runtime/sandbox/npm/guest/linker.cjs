// Runs in QuickJS. It holds the files of all the bundles that an interpreter has loaded, and runs each of them once.

const files = new Map();
const modules = new Map();

/** Adds a bundle's files, and returns the exports of its entry. `bundler.ts` defines both formats. */
module.exports = (entry, added) => {
  for (const key in added) if (!files.has(key)) files.set(key, added[key]);
  const exports = follow(entry);

  // The guest takes a dual file for the ES module that it was compiled from.
  if (entry.format === "dual" && Object(exports) === exports && !("default" in exports)) {
    Reflect.defineProperty(exports, "default", { value: exports, writable: true, configurable: true });
  }
  return exports;
};

function follow({ key, external, error }) {
  if (error) throw Object.assign(new Error(error), { code: "MODULE_NOT_FOUND" });
  if (key) return (modules.get(key) ?? run(key)).exports;
  if (!external) return {};

  const exports = require(external);
  return /^(node:)?module$/.test(external) ? withCreateRequire(exports) : exports;
}

function run(key) {
  const filename = `/node_modules/${key}`;
  const dirname = filename.slice(0, filename.lastIndexOf("/"));
  // A module without a `parent` would take itself for the program, and some then run a demonstration.
  const module = { exports: {}, id: filename, filename, parent: {}, require: requireOf(key) };
  const importMeta = { url: `file://${filename}`, filename, dirname };
  modules.set(key, module);

  try {
    files.get(key)[2].call(module.exports, module.exports, module.require, module, importMeta, filename, dirname);
    return module;
  } catch (error) {
    modules.delete(key);
    throw error;
  }
}

function requireOf(key) {
  const [links, isDeclaredEsm] = files.get(key);

  return (specifier) => {
    const link = links.find(([name]) => name === specifier)?.[1];
    if (!link) return requireFromHost(key, String(specifier));

    const exports = follow(link);
    return isDeclaredEsm && link.format === "commonjs" && exports?.__esModule ? namespaceOf(exports) : exports;
  };
}

function requireFromHost(key, specifier) {
  const [, id, folder] = /^(.[^@]*@[^/]+)\/((?:.*\/)?)/.exec(key);
  return require(`_talaria/require/${encodeURIComponent(JSON.stringify([id, folder, specifier]))}`);
}

/** In Node, the default export of a CommonJS module is all of its exports, even if it is marked with `__esModule`. */
function namespaceOf(exports) {
  const namespace = Object.defineProperty({ default: exports }, "__esModule", { value: true });

  for (const name of Object.getOwnPropertyNames(exports)) {
    if (Object.hasOwn(namespace, name)) continue;
    Object.defineProperty(namespace, name, { enumerable: true, get: () => exports[name] });
  }
  return namespace;
}

/** A `require` that a package's file makes for itself must find that package's files, and not the workspace's. */
function withCreateRequire(nodeModule) {
  function createRequire(from) {
    const key = String(from).replace(/^(file:\/\/)?\/node_modules\//, "");
    return files.has(key) ? (specifier) => requireFromHost(key, specifier) : nodeModule.createRequire(from);
  }
  return Object.setPrototypeOf({ ...nodeModule, createRequire }, nodeModule);
}
