import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
} from "quickjs-emscripten-core";
import type { Region } from "../heap_image.ts";
import { DirectCalls, type GuestFunction, type Native } from "./direct_calls.ts";
import { exportTable, setRejectionHook, TABLE_EXPORT } from "./rejection_tracker.ts";

/** About 5,000 calls deep. QuickJS must meet this limit before V8 meets its own, which it could not recover from. */
const STACK_BYTES = 1_000_000;

/** An upper bound on the zero-initialised variables, which lie just below the stack and look like part of it. */
const ZEROED_VARIABLES_BYTES = 128 * 1024;

/** One QuickJS context. It is never disposed of: a rewind frees everything from a run, and disposal can abort. */
export class QuickJs {
  readonly memory: WebAssembly.Memory;
  readonly #context: QuickJSContext;
  readonly #calls: DirectCalls;
  readonly #table: WebAssembly.Table;

  private constructor(module: QuickJSWASMModule, table: WebAssembly.Table) {
    this.#table = table;
    this.memory = module.getWasmMemory();
    this.#context = module.newContext();
    this.#calls = new DirectCalls(this.#context);
    this.#context.runtime.setMaxStackSize(STACK_BYTES);
    this.#context.setProp(this.#context.global, "peek", this.#context.newFunction("peek", this.#peek));
  }

  static async start(wasmPath: string): Promise<QuickJs> {
    const compiled = await WebAssembly.compile(exportTable(Deno.readFileSync(wasmPath)));
    let instance!: WebAssembly.Instance;

    const build = newVariant(variant as unknown as QuickJSSyncVariant, {
      emscriptenModule: {
        instantiateWasm(imports, onSuccess) {
          onSuccess(instance = new WebAssembly.Instance(compiled, imports));
          return instance.exports;
        },
      },
    });
    return new QuickJs(
      await newQuickJSWASMModuleFromVariant(build),
      instance.exports[TABLE_EXPORT] as WebAssembly.Table,
    );
  }

  /** `track` is called when a promise is rejected without a handler, and with a last argument of 1 if it gets one. */
  trackRejections(track: GuestFunction): void {
    const { runtime } = this.#context;

    setRejectionHook(this.#context, { memory: this.memory, table: this.#table }, (promise, reason, isHandled) => {
      // The reason may be that the stack is full.
      runtime.setMaxStackSize(0);
      try {
        track(promise.dup(), reason.dup(), Number(isHandled));
      } catch {
        // Memory has run out, which the script learns at its next allocation. An exception must not unwind QuickJS.
      }
      runtime.setMaxStackSize(STACK_BYTES);
    });
  }

  /** Gives the guest an object of functions that take and return primitives and bytes. */
  defineGlobal(name: string, natives: Record<string, Native>): void {
    const context = this.#context;
    const object = context.newObject();

    for (const [key, native] of Object.entries(natives)) context.setProp(object, key, this.#calls.toGuest(key, native));
    context.setProp(context.global, name, object);
  }

  evaluate(source: string, name: string): ReturnType<QuickJSContext["evalCode"]> {
    return this.#context.evalCode(source, name, { type: "global" });
  }

  /**
   * Loads one of these modules with its imports, and returns some of its functions. The others load only when the guest
   * passes their names to its global `load`, which returns a module's exports.
   */
  importModule<Name extends string>(
    modules: Record<string, string>,
    entry: string,
    names: Name[],
  ): Record<Name, GuestFunction> {
    const context = this.#context;
    const load = (source: string, file: string) => {
      context.runtime.setModuleLoader((imported) => modules[imported]!);
      try {
        return context.evalCode(source, file, { type: "module" });
      } finally {
        context.runtime.removeModuleLoader();
      }
    };

    // Importing a module, unlike evaluating its text, finds the instance that another module has imported.
    const loadByName = (file: QuickJSHandle) => load(`export * from "${context.getString(file)}";`, "load");
    context.setProp(context.global, "load", context.newFunction("load", loadByName));

    const evaluate = (json: QuickJSHandle, name: QuickJSHandle) =>
      this.evaluate(JSON.parse(context.getString(json)), context.getString(name));
    context.setProp(context.global, "evaluate", context.newFunction("evaluate", evaluate));

    const exports = load(modules[entry]!, entry).unwrap();
    const functions = names.map((name) => [name, this.#calls.fromGuest(context.getProp(exports, name))]);
    return Object.fromEntries(functions);
  }

  /** Runs promise jobs until none is left, or until one throws. Then it returns what was thrown. */
  runPendingJobs(): QuickJSHandle | undefined {
    return this.#calls.runPendingJobs();
  }

  /**
   * The memory that a rewind must restore, which excludes the stack. This build does not export the stack's address.
   * But the stack is megabytes long and barely used, so it is the longest run of zeros below the last word in use.
   */
  liveRegions(): Region[] {
    const words = new Uint32Array(this.memory.buffer);
    let stack = { start: 0, end: 0 };
    let zerosFrom = 0;

    for (let at = 0; at < words.length; at++) {
      if (words[at] === 0) continue;
      if (at - zerosFrom > stack.end - stack.start) stack = { start: zerosFrom, end: at };
      zerosFrom = at + 1;
    }

    const bytes = (index: number) => index * Uint32Array.BYTES_PER_ELEMENT;
    return [[0, bytes(stack.start) + ZEROED_VARIABLES_BYTES], [bytes(stack.end), bytes(zerosFrom)]];
  }

  /** How a promise was settled, which no code inside QuickJS can see without waiting. */
  #peek = (promise: QuickJSHandle): QuickJSHandle | undefined => {
    const state = this.#context.getPromiseState(promise);
    if (state.type === "pending" || "notAPromise" in state && state.notAPromise) return undefined;

    const settled = this.#context.newObject();
    const content = state.type === "fulfilled" ? state.value : state.error;
    content.consume((handle) => this.#context.setProp(settled, state.type, handle));
    return settled;
  };
}
