/** Node's module in V8 compares values and words the failures. What calls a script's functions is done here. */

import { util } from "../natives.ts";
import { EXIT } from "../outcome.ts";
import { fromNode } from "./call_node.ts";

type Message = string | Error | undefined;
type Details = { actual?: unknown; expected?: unknown; operator?: string };
type Comparison = (actual: unknown, expected: unknown, message?: Message) => void;
/** What a function threw, if it did. */
type Attempt = { error: unknown } | undefined;

class AssertionError extends Error {
  constructor({ message, actual, expected, operator }: Details & { message?: string }) {
    super(message ?? `${util.inspect(actual)} ${operator} ${util.inspect(expected)}`);
    Object.assign(this, { generatedMessage: !message, code: "ERR_ASSERTION", actual, expected, operator });
  }
}
Object.defineProperty(AssertionError.prototype, "name", { value: "AssertionError", writable: true });

function raise(message: Message, generated: string, details: Details): never {
  if (message instanceof Error) throw message;

  const error = new AssertionError({ message: message ?? generated, ...details });
  throw Object.assign(error, { generatedMessage: message === undefined });
}

const node = fromNode("assert");
const { isDeepStrictEqual } = fromNode("util");

/** `==` can call an object's own methods, which its copy lacks. So these are decided here, which is also faster. */
const SHALLOW_TESTS: Record<string, (actual: unknown, expected: unknown) => boolean> = {
  strictEqual: Object.is,
  notStrictEqual: (actual, expected) => !Object.is(actual, expected),
  equal: looselyEqual,
  notEqual: (actual, expected) => !looselyEqual(actual, expected),
};

function looselyEqual(actual: unknown, expected: unknown): boolean {
  // deno-lint-ignore eqeqeq
  return actual == expected || Object.is(actual, expected);
}

function comparison(name: keyof typeof node): Comparison {
  const operator = name === "equal" ? "==" : name === "notEqual" ? "!=" : name;

  return (actual, expected, message) => {
    const holds = SHALLOW_TESTS[name]?.(actual, expected);
    if (holds) return;

    try {
      node[name](actual, expected);
    } catch (error) {
      if ((error as Error).name !== "AssertionError") throw error;
      raise(message, (error as Error).message, { actual, expected, operator });
    }
    if (holds === false) raise(message, `The values fail ${operator}.`, { actual, expected, operator });
  };
}

function ok(actual: unknown, message?: Message): void {
  if (!actual) raise(message, `${util.inspect(actual)} == true`, { actual, expected: true, operator: "==" });
}

function attempt(action: () => unknown): Attempt {
  if (typeof action !== "function") throw new TypeError('The "fn" argument must be of type function.');

  try {
    action();
  } catch (error) {
    if (error === EXIT) throw error;
    return { error };
  }
}

async function attemptAsync(action: unknown): Promise<Attempt> {
  const promise = typeof action === "function" ? action() : action;
  if (typeof promise?.then !== "function") throw new TypeError("Expected a promise, or a function that returns one.");
  return await promise.then(() => undefined, (error: unknown) => ({ error }));
}

/** `expected` is a class, a function that validates, a pattern, or an object with the fields that must match. */
function matches(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));

  if (typeof expected === "function") {
    if (expected.prototype !== undefined && error instanceof expected) return true;
    return expected !== Error && !(expected.prototype instanceof Error) && expected(error) === true;
  }

  const fields = Object(expected);
  return [...Object.keys(fields), ...expected instanceof Error ? ["name", "message"] : []].every((key) => {
    const [actual, wanted] = [Object(error)[key], fields[key]];
    return typeof actual === "string" && wanted instanceof RegExp
      ? wanted.test(actual)
      : isDeepStrictEqual(actual, wanted);
  });
}

function expectError(operator: string, thrown: Attempt, expected?: unknown, message?: Message): void {
  if (typeof expected === "string") [expected, message] = [undefined, expected];
  const details = { actual: thrown?.error, expected, operator };

  if (!thrown) {
    const name = Object(expected).name ? ` (${Object(expected).name})` : "";
    const missing = `Missing expected ${operator === "throws" ? "exception" : "rejection"}${name}`;
    raise(undefined, message ? `${missing}: ${message}` : `${missing}.`, details);
  }
  if (expected && !matches(thrown.error, expected)) {
    raise(message, `The error does not match ${util.inspect(expected)}. Received ${thrown.error}`, details);
  }
}

function expectNoError(operator: string, thrown: Attempt, expected?: unknown, message?: Message): void {
  if (typeof expected === "string") [expected, message] = [undefined, expected];
  if (!thrown) return;
  if (expected && !matches(thrown.error, expected)) throw thrown.error;

  const unwanted = `Got unwanted ${operator === "doesNotThrow" ? "exception" : "rejection"}`;
  const text = `${unwanted}${message ? `: ${message}` : "."}\nActual message: "${Object(thrown.error).message}"`;
  raise(undefined, text, { actual: thrown.error, expected, operator });
}

const members = {
  ...Object.fromEntries(Object.keys(node).map((name) => [name, comparison(name as keyof typeof node)])),
  AssertionError,
  ok,
  fail: (message?: Message) => raise(message, "Failed", { operator: "fail" }),
  throws: (action: () => unknown, ...rest: []) => expectError("throws", attempt(action), ...rest),
  doesNotThrow: (action: () => unknown, ...rest: []) => expectNoError("doesNotThrow", attempt(action), ...rest),
  rejects: async (action: unknown, ...rest: []) => expectError("rejects", await attemptAsync(action), ...rest),
  doesNotReject: async (action: unknown, ...rest: []) =>
    expectNoError("doesNotReject", await attemptAsync(action), ...rest),

  ifError(actual: unknown): void {
    if (actual === null || actual === undefined) return;

    const text = `ifError got unwanted exception: ${Object(actual).message ?? util.inspect(actual)}`;
    raise(undefined, text, { actual, expected: null, operator: "ifError" });
  },
};

const strict = Object.assign(ok.bind(undefined), members, {
  equal: comparison("strictEqual"),
  notEqual: comparison("notStrictEqual"),
  deepEqual: comparison("deepStrictEqual"),
  notDeepEqual: comparison("notDeepStrictEqual"),
});

export const exports = Object.assign(ok.bind(undefined), members, { strict: Object.assign(strict, { strict }) });
