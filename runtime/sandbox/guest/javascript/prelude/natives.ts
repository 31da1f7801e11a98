/** What `main.ts` hands to the prelude. Everything in this folder runs inside QuickJS. */

export interface Natives {
  /** The prefix of the strings that stand for big integers. */
  bigTag(): string;
  /** Returns false, and sends nothing, if the call is too large. */
  call(id: number, json: string): boolean;
  /** Blocks until this call is answered. Returns the JSON of whether it succeeded, and of its answer. */
  waitFor(id: number): string;
  /** Sends the payload of a `display` frame, and returns that of the reply. */
  display(json: string): string;
  startTimer(id: number, delay: number): void;
  /** Returns whether the host knows of the request. A call that it knows of is still answered. */
  cancel(id: number): boolean;
  /** These take bytes, or the JSON of a string. */
  stdout(content: string | ArrayBuffer): void;
  stderr(content: string | ArrayBuffer): void;
  now(): number;
  /** Returns the JSON of a `Machine`. */
  machine(): string;
  /** Returns the JSON of a `PackageAnswer`. */
  readPackage(specifier: string): string;
  /** Whether the run's `packages` give a version for this name. */
  hasVersionInPackages(name: string): boolean;
  /** Returns the package that was read last, as a function of `exports`, `require` and `module`. */
  compilePackage(): object;
  /** Sends a request to the file process. Returns the bytes of a `read`, or else the JSON of an `Answer`. */
  file(json: string, bytes?: ArrayBuffer): string | ArrayBuffer;
  /** A path that the policy hides does not exist, and the script is not warned of that. */
  exists(path: string): boolean;
  makeTemporaryFolder(): void;
  /** Calls a function of `platform.ts`. Returns its bytes, or else the JSON of its `Answer`. */
  platform(name: string, json: string, bytes?: ArrayBuffer): string | ArrayBuffer;
}

export interface Answer {
  value?: unknown;
  error?: { name: string; message: string; code?: unknown; errno?: unknown };
}

export type PackageAnswer = { id: string; isEsm: boolean; readsLastMatch: boolean } | { error: string };

export interface Machine {
  workspace: string;
  home: string;
  temporaryFolder: string;
  scriptPath?: string;
  hasStdin?: boolean;
  os: string;
  arch: string;
}

export interface Success {
  /** The result as JSON. */
  result: string;
  /** The result as Node prints it, if it is not JSON data. */
  repr?: string;
}

export interface Failure {
  headline: string;
  stack: string;
  code?: string;
  /** The text of the files that the stack names. */
  files?: Record<string, string>;
}

/** Node's own formatting, from node-inspect-extracted. */
interface Formatter {
  format(...values: unknown[]): string;
  formatWithOptions(options: object, ...values: unknown[]): string;
  stripVTControlCharacters(text: string): string;
  inspect(value: unknown, options?: object): string;
}

export const host: Natives = take("host");
export const util: Formatter = take("util");

/** Returns a promise's state without waiting, or `undefined` while it is pending. */
export const peek: (promise: unknown) => { fulfilled: unknown } | { rejected: unknown } | undefined = take("peek");

const loadFile: (file: string) => unknown = take("load");
const loadedFiles = new Map<string, unknown>();

/** Evaluates a file of the prelude that is not loaded at the start, and returns its exports. */
export function load<Exports = { exports: object }>(file: string): Exports {
  if (!loadedFiles.has(file)) loadedFiles.set(file, loadFile(file));
  return loadedFiles.get(file) as Exports;
}

/** Evaluates the expression in a JSON string. Stack traces call its source `name`. */
export const evaluate: (json: string, name: string) => unknown = take("evaluate");

export function machine(): Machine {
  return JSON.parse(host.machine());
}

/** Reads a global that was set for us, and hides it from scripts. */
function take<Value>(name: string): Value {
  const value = Reflect.get(globalThis, name);
  Reflect.deleteProperty(globalThis, name);
  return value;
}
