import { util } from "../natives.ts";
import { process } from "../node/process.ts";
import { timerGlobals } from "../node/timers.ts";
import { TextDecoder, TextEncoder } from "../web/text_coding.ts";
import { fromNode, withoutPrototype } from "./call_node.ts";
import { promises } from "./timers.ts";

type Callable = (this: unknown, ...args: unknown[]) => unknown;

export const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

const node = fromNode("util");

const TAGGED_TYPES =
  `ArrayBuffer BigInt64Array BigUint64Array DataView Date Float32Array Float64Array Int8Array Int16Array
  Int32Array Map Promise RegExp Set SharedArrayBuffer Uint8Array Uint8ClampedArray Uint16Array Uint32Array WeakMap
  WeakSet`.split(/\s+/);
const BOXES = [BigInt, Boolean, Number, String, Symbol];
const hasTag = (...tags: string[]) => (value: unknown) =>
  tags.includes(Object.prototype.toString.call(value).slice("[object ".length, -1));

const types = {
  ...Object.fromEntries(TAGGED_TYPES.map((tag) => [`is${tag}`, hasTag(tag)])),
  ...Object.fromEntries(BOXES.map((box) => [`is${box.name}Object`, (value: unknown) => value instanceof box])),
  isArgumentsObject: hasTag("Arguments"),
  isGeneratorObject: hasTag("Generator", "AsyncGenerator"),
  isMapIterator: hasTag("Map Iterator"),
  isSetIterator: hasTag("Set Iterator"),
  isModuleNamespaceObject: hasTag("Module"),
  isAsyncFunction: hasTag("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: hasTag("GeneratorFunction", "AsyncGeneratorFunction"),
  isNativeError: hasTag("Error"),
  isAnyArrayBuffer: hasTag("ArrayBuffer", "SharedArrayBuffer"),
  isArrayBufferView: ArrayBuffer.isView,
  isBoxedPrimitive: (value: unknown) => BOXES.some((box) => value instanceof box),
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !(value instanceof DataView),
};

function promisify(original: Callable): unknown {
  if (typeof original !== "function") throw new TypeError('The "original" argument must be of type function.');
  if (original === timerGlobals.setTimeout as unknown) return promises.setTimeout;
  if (original === timerGlobals.setImmediate as unknown) return promises.setImmediate;

  return Reflect.get(original, PROMISIFIED) ?? function (this: unknown, ...args: unknown[]) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => error ? reject(error) : resolve(value));
    });
  };
}

function callbackify(original: Callable): Callable {
  return function (...args) {
    const callback = args.pop() as Callable;
    Promise.resolve(original.apply(this, args)).then(
      (value) => process.nextTick(callback, null, value),
      (error) => process.nextTick(callback, error || new Error("Promise was rejected with falsy value")),
    );
  };
}

/** Prints its warning once, as Node does. */
function deprecate(original: Callable, message: string): Callable {
  let hasWarned = false;

  function warn(): void {
    if (!hasWarned) process.emitWarning(message, "DeprecationWarning");
    hasWarned = true;
  }

  return new Proxy(original, {
    apply: (...args) => (warn(), Reflect.apply(...args)),
    construct: (...args) => (warn(), Reflect.construct(...args)),
  });
}

export const exports = {
  deprecate,
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  /** A script's output is not a terminal, so it gets no colours. */
  styleText: (_format: unknown, text: string) => text,
  format: util.format,
  formatWithOptions: util.formatWithOptions,
  inspect: util.inspect,
  stripVTControlCharacters: util.stripVTControlCharacters,
  isDeepStrictEqual: node.isDeepStrictEqual,
  getSystemErrorName: node.getSystemErrorName,
  parseEnv: node.parseEnv,
  isArray: Array.isArray,
  toUSVString: (text: unknown) => `${text}`.toWellFormed(),
  promisify: Object.assign(promisify, { custom: PROMISIFIED }),
  callbackify,
  types,
  TextDecoder,
  TextEncoder,

  inherits(child: Callable, parent: Callable): void {
    Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
    Object.setPrototypeOf(child.prototype, parent.prototype);
  },

  parseArgs(config: { args?: string[] } = {}): object {
    const parsed = node.parseArgs({ ...config, args: config.args ?? process.argv.slice(2) }) as { values: object };
    withoutPrototype(parsed.values);
    return parsed;
  },
};
