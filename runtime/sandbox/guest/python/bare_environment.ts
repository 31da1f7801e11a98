/**
 * Makes Pyodide take this process for a bare JavaScript shell, so it must be imported first. As Node, Pyodide would
 * load a dozen `node:` modules that no sandbox can use, which costs 70 ms.
 */

Reflect.deleteProperty(globalThis, "process");

// No timer ever fires in a sandbox, and merely naming Deno's would load more of those modules.
for (const name of ["setTimeout", "clearTimeout", "setImmediate", "clearImmediate"]) {
  Reflect.deleteProperty(globalThis, name);
  Reflect.set(globalThis, name, () => 0);
}

Object.assign(globalThis, {
  read: Deno.readTextFileSync,
  readbuffer: (path: string) => Deno.readFileSync(path).buffer,
  load: () => {},
  // Emscripten, for its part, takes randomness from `crypto` only where it sees a window or a worker.
  WorkerGlobalScope: class {},
});
