/** Errors for the parts of Node that a script lacks. Each says what to do instead. */

const IN_NODE = 'save the code in a file, and run it with tools.terminal({ cmd: "node FILE" })';

/** What to do instead, by the name of a module or of its export. */
const HINTS: [RegExp, string][] = [
  [
    /^(https?|http2|net|tls|dgram|dns)\b/,
    "A script has no sockets. For requests, use fetch, which is a global. Otherwise",
  ],
  [/^(worker_threads|cluster)\b/, "A script has one thread. Do the work in the script itself, or"],
  [/^vm\b/, "A script has only one global scope. To evaluate code, use new Function or eval, or"],
  [/^async_hooks\b/, "Pass the context as an argument, or"],
  [/^sqlite\b/, "Use sqlite3 in a Python script, or"],
];

export function hintFor(name: string): string {
  return `${HINTS.find(([pattern]) => pattern.test(name))?.[1] ?? "To use it,"} ${IN_NODE}.`;
}

/** A function that stands for one that only Node has. */
export function unsupported(name: string): () => never {
  return function () {
    throw new Error(`${name} is not supported in a script. ${hintFor(name)}`);
  };
}
