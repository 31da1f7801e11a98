/** A script cannot load modules, so `require` throws an error that says what to use instead. */

const HINTS: [modules: RegExp, hint: string][] = [
  [/^(fs|glob)/, "For files, use await tools.read_file({ path }), tools.write_file and tools.list_files."],
  [/^child_process/, "To run a command, use await tools.terminal({ cmd })."],
  [/^(https?|net|axios|node-fetch|undici)$/, "For the network, use fetch, which is a global."],
  [/^(url|buffer|process|perf_hooks|timers)/, "URL, Buffer, process, performance and the timers are globals."],
  [/^crypto/, "crypto.randomUUID is a global. For a hash, use await tools.terminal({ cmd })."],
];

const GENERAL_HINT = "Tools are globals: await tools.read_file({ path }), await tools.terminal({ cmd }).";

export function require(name: unknown): never {
  const bare = String(name).replace(/^node:/, "");
  const hint = HINTS.find(([modules]) => modules.test(bare))?.[1] ?? GENERAL_HINT;
  throw new Error(`A script cannot import or require "${name}". ${hint}`);
}
