/**
 * Calls between V8 and QuickJS, made on its C interface. The library's handles, scopes and generators would take most of
 * a tool call's time, since V8 does not optimise them in a forked process. This relies on the pinned version's internals.
 */

import { Lifetime, type QuickJSContext, type QuickJSHandle, type SuccessOrFail } from "quickjs-emscripten-core";

export type Plain = string | number | boolean | ArrayBuffer | undefined | void;
type Evaluated = SuccessOrFail<QuickJSHandle, QuickJSHandle>;

/** An object is the result of `evaluate`. */
export type Native = (...args: never[]) => Plain | object;
/** It disposes of the handles that it is given. */
export type GuestFunction = (...args: (Plain | QuickJSHandle)[]) => Plain;

/** The address of a value. */
type Pointer = number;
type CallNative = (context: number, self: Pointer, count: number, args: Pointer, id: number) => Pointer;

interface Internals {
  ctx: { value: number };
  rt: { value: number };
  ffi: Record<`QTS_${CFunction}`, (...args: number[]) => number>;
  module: { HEAPU8: Uint8Array; _malloc(bytes: number): number; _free(address: number): void };
  memory: { heapValueHandle(value: Pointer): QuickJSHandle };
  cToHostCallbacks: { callFunction: CallNative };
  getFunction(id: number): unknown;
  errorToHandle(error: unknown): QuickJSHandle;
}

type CFunction =
  | `${"Dup" | "Free"}ValuePointer`
  | `${"New" | "Get"}${"String" | "Float64"}`
  | `${"Call" | "Throw" | "ResolveException" | "FreeCString" | "IsJobPending" | "ExecutePendingJob"}`;

/** A value is two words. The second is its tag. */
const VALUE_BYTES = 8;
const Tag = { string: -7, integer: 0, undefined: 3, exception: 6 };
const MAX_ARGUMENTS = 8;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class DirectCalls {
  readonly #context: QuickJSContext;
  readonly #inside: Internals;
  readonly #ffi: Internals["ffi"];
  readonly #ctx: number;
  readonly #natives = new Map<unknown, Native>();
  /** Room for the arguments of one call. QuickJS copies them before it runs any code. */
  readonly #arguments: number;
  #words = new Int32Array(0);

  constructor(context: QuickJSContext) {
    const inside = this.#inside = context as unknown as Internals;
    this.#context = context;
    this.#ffi = inside.ffi;
    this.#ctx = inside.ctx.value;
    this.#arguments = inside.module._malloc(4 * MAX_ARGUMENTS);

    const callWithHandles = inside.cToHostCallbacks.callFunction;
    inside.cToHostCallbacks.callFunction = (ctx, self, count, args, id) => {
      const native = this.#natives.get(inside.getFunction(id));
      return native ? this.#callNative(native, count, args) : callWithHandles(ctx, self, count, args, id);
    };
  }

  /** A guest function that takes and returns primitives and bytes. */
  toGuest(name: string, native: Native): QuickJSHandle {
    const placeholder = () => {};
    this.#natives.set(placeholder, native);
    return this.#context.newFunction(name, placeholder);
  }

  fromGuest(guestFunction: QuickJSHandle): GuestFunction {
    const ffi = this.#ffi;
    const [ctx, target, self] = [this.#ctx, guestFunction.value, this.#context.undefined.value];

    return (...args) => {
      const values = args.map(this.#newValue);
      this.#heap().set(values, this.#arguments >> 2);
      const result = ffi.QTS_Call(ctx, target, self, values.length, this.#arguments);
      for (let at = 0; at < values.length; at++) ffi.QTS_FreeValuePointer(ctx, values[at]!);

      const thrown = this.#tagOf(result) === Tag.exception && ffi.QTS_ResolveException(ctx, result);
      const plain = thrown ? undefined : this.#read(result);
      ffi.QTS_FreeValuePointer(ctx, result);
      if (thrown) this.#context.unwrapResult({ error: this.#inside.memory.heapValueHandle(thrown) });
      return plain;
    };
  }

  /** Runs promise jobs until none is left, or until one throws. Then it returns what was thrown. */
  runPendingJobs(): QuickJSHandle | undefined {
    const ffi = this.#ffi;
    const runtime = this.#inside.rt.value;
    if (!ffi.QTS_IsJobPending(runtime)) return undefined;

    // The result is the number of jobs, or what was thrown.
    const result = ffi.QTS_ExecutePendingJob(runtime, -1, this.#arguments);
    if (this.#tagOf(result) !== Tag.integer) return this.#inside.memory.heapValueHandle(result);
    ffi.QTS_FreeValuePointer(this.#ctx, result);
  }

  #callNative(native: Native, count: number, first: Pointer): Pointer {
    try {
      const args = [];
      for (let at = 0; at < count; at++) args.push(this.#read(first + at * VALUE_BYTES));

      const result = native(...args as never[]);
      return result === undefined ? 0 : this.#newValue(isEvaluated(result) ? valueOf(result) : result as Plain);
    } catch (error) {
      return this.#inside.errorToHandle(error).consume(({ value }) => this.#ffi.QTS_Throw(this.#ctx, value));
    }
  }

  /** The caller frees the value. */
  #newValue = (value: Plain | QuickJSHandle): Pointer => {
    const context = this.#context;
    if (typeof value === "string") return this.#newString(value);
    if (typeof value === "number") return this.#ffi.QTS_NewFloat64(this.#ctx, value);

    const handle = value instanceof ArrayBuffer
      ? context.newArrayBuffer(value)
      : typeof value === "boolean"
      ? value ? context.true : context.false
      : value ?? context.undefined;
    const copy = this.#ffi.QTS_DupValuePointer(this.#ctx, handle.value);
    handle.dispose();
    return copy;
  };

  #newString(text: string): Pointer {
    const { module } = this.#inside;
    const bytes = encoder.encode(text);
    const address = module._malloc(bytes.length + 1);
    if (address === 0) throw new RangeError("The memory limit was reached.");

    module.HEAPU8.set(bytes, address);
    module.HEAPU8[address + bytes.length] = 0;
    const value = this.#ffi.QTS_NewString(this.#ctx, address);
    module._free(address);
    return value;
  }

  #read(value: Pointer): Plain {
    const tag = this.#tagOf(value);
    if (tag === Tag.integer) return this.#heap()[value >> 2];
    if (tag === Tag.string) return this.#readString(value);
    if (tag === Tag.undefined) return undefined;

    const context = this.#context;
    const handle = new Lifetime(value) as unknown as QuickJSHandle;
    const type = context.typeof(handle);

    if (type === "string") return this.#readString(value);
    if (type === "object") return context.getArrayBuffer(handle).consume(({ value }) => value.slice().buffer);
    return type === "number" ? context.getNumber(handle) : undefined;
  }

  #readString(value: Pointer): string {
    const address = this.#ffi.QTS_GetString(this.#ctx, value);
    if (address === 0) throw new RangeError("The memory limit was reached.");

    const heap = this.#inside.module.HEAPU8;
    const text = decoder.decode(heap.subarray(address, heap.indexOf(0, address)));
    this.#ffi.QTS_FreeCString(this.#ctx, address);
    return text;
  }

  #tagOf(value: Pointer): number {
    return this.#heap()[(value >> 2) + 1]!;
  }

  /** Growing the memory empties every view of it. */
  #heap(): Int32Array {
    if (this.#words.length === 0) this.#words = new Int32Array(this.#inside.module.HEAPU8.buffer as ArrayBuffer);
    return this.#words;
  }
}

function isEvaluated(result: unknown): result is Evaluated {
  return typeof result === "object" && !(result instanceof ArrayBuffer);
}

function valueOf(evaluated: Evaluated): QuickJSHandle {
  if (evaluated.error) throw evaluated.error;
  return evaluated.value;
}
