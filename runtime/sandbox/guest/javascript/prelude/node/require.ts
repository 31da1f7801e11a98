/** What a sandbox cannot do fails at once, and says what to use instead. */

const INSTEAD: [modules: RegExp, advice: string][] = [
  [/^(fs|glob)/, "For files, use await tools.read_file({ path }), tools.write_file and tools.list_files."],
  [/^child_process/, "To run a command, use await tools.terminal({ cmd })."],
  [/^(https?|net|axios|node-fetch|undici)$/, "For the network, use fetch, which is a global."],
  [/^(url|buffer|process|perf_hooks|timers)/, "URL, Buffer, process, performance and the timers are globals."],
  [/^crypto/, "crypto.randomUUID is a global. For a hash, use await tools.terminal({ cmd })."],
];

const GENERAL_ADVICE = "Tools are globals: await tools.read_file({ path }), await tools.terminal({ cmd }).";

export function require(name: unknown): never {
  const bare = String(name).replace(/^node:/, "");
  const advice = INSTEAD.find(([modules]) => modules.test(bare))?.[1] ?? GENERAL_ADVICE;
  throw new Error(`A script cannot import or require "${name}". ${advice}`);
}
