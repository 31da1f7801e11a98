/** Sets up the globals that every script finds. */

import { _call_tool, tools } from "./bridge.ts";
import { define } from "./built_ins.ts";
import { DOMException, normalizeStack, ToolError } from "./errors.ts";
import { recordMatches } from "./last_match.ts";
import { spread } from "./long_calls.ts";
import type * as Disposal from "./modules/disposal.ts";
import { load } from "./natives.ts";
import { Buffer } from "./node/buffer.ts";
import { getBuiltinModule } from "./node/built_in_modules.ts";
import { console } from "./node/console.ts";
import { folderOf } from "./node/module_paths.ts";
import type { Bindings } from "./node/module_request.ts";
import { process, scriptPath } from "./node/process.ts";
import { createImport, createRequire, files, imported, importForScript, mainModule } from "./node/require.ts";
import { timerGlobals } from "./node/timers.ts";
import { EXIT } from "./outcome.ts";
import "./parsers.ts";
import { blobs, forms, streams } from "./web/body.ts";
import { crypto } from "./web/crypto.ts";
import { AbortController, AbortSignal, CustomEvent, Event, EventTarget } from "./web/events.ts";
import { fetch, Request, Response } from "./web/fetch.ts";
import { Headers } from "./web/headers.ts";
import { Intl } from "./web/intl.ts";
import { performance } from "./web/performance.ts";
import { structuredClone } from "./web/structured_clone.ts";
import { atob, btoa, TextDecoder, TextEncoder } from "./web/text_coding.ts";
import { URL, URLSearchParams } from "./web/url.ts";

const disposal = () => load<typeof Disposal>("modules/disposal.ts");

/** The hooks that `compile.ts` inserts calls to. */
const hooks = {
  spread,
  imported,
  importForScript,
  recordMatches,
  import: createImport(scriptPath),

  patch: (name: string) => load(`patches/${name}.ts`),
  resources: () => new (disposal().Resources)(),

  /** What the script imports from files. */
  scope: Object.create(null),
  bindImports: (...args: [object, string, Bindings]) => files().bindImports(...args),
  keepImports: (...args: [string, Bindings]) => files().keepImports(...args),

  /** Unlike `var`, it leaves the globals configurable, so that a later `import` can replace them. */
  declare(names: string[]): void {
    for (const name of names) if (!Object.hasOwn(globalThis, name)) Reflect.set(globalThis, name, undefined);
  },

  runDefault(exported: unknown): unknown {
    return typeof exported === "function" && !/^class\b/.test(String(exported)) ? exported() : exported;
  },

  created(error: unknown): unknown {
    normalizeStack(error);
    return error;
  },

  caught(thrown: unknown): void {
    if (thrown === EXIT) throw thrown;
    normalizeStack(thrown);
  },

  keepFunction(name: string, declared: object): void {
    Reflect.set(globalThis, name, Object.defineProperty(declared, "name", { value: name }));
  },
};

/** A global whose value is worked out when it is read. */
function defineLazily(name: string, get: () => unknown): void {
  const set = (value: unknown) => define(globalThis, { [name]: value });
  Object.defineProperty(globalThis, name, { configurable: true, get, set });
}

function display(value: unknown, options?: unknown): void {
  Reflect.get(load("modules/display.ts").exports, "display")(value, options);
}

define(globalThis, { _call_tool, display, tools, ToolError, __talaria: hooks });
define(globalThis, { console, process, Buffer, global: globalThis, ...timerGlobals });
define(process, { getBuiltinModule });
define(globalThis, { module: mainModule, exports: mainModule.exports, require: createRequire(scriptPath) });
define(globalThis, { AbortController, AbortSignal, DOMException, Event, EventTarget, URL, URLSearchParams });
define(globalThis, { atob, btoa, crypto, Intl, performance, structuredClone, TextDecoder, TextEncoder });
define(globalThis, { CustomEvent, fetch, Headers, Request, Response });

// Packages tell these apart by their tags.
for (const { name, prototype } of [AbortSignal, Headers, Request, URL, URLSearchParams]) {
  define(prototype, { [Symbol.toStringTag]: name });
}

defineLazily("__filename", scriptPath);
defineLazily("__dirname", () => folderOf(scriptPath()));
defineLazily("Atomics", () => load("modules/atomics.ts").exports);
defineLazily("Blob", () => blobs().Blob);
defineLazily("File", () => blobs().File);
defineLazily("FormData", () => forms().FormData);

for (const name of ["AsyncDisposableStack", "DisposableStack", "SuppressedError"] as const) {
  defineLazily(name, () => disposal().exports[name]);
}

const STREAM_CLASSES = `ByteLengthQueuingStrategy CompressionStream CountQueuingStrategy DecompressionStream
  ReadableByteStreamController ReadableStream ReadableStreamBYOBReader ReadableStreamBYOBRequest
  ReadableStreamDefaultController ReadableStreamDefaultReader TextDecoderStream TextEncoderStream TransformStream
  TransformStreamDefaultController WritableStream WritableStreamDefaultController WritableStreamDefaultWriter`;

for (const name of STREAM_CLASSES.split(/\s+/)) defineLazily(name, () => Reflect.get(streams().exports, name));
