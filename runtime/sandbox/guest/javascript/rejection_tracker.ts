/**
 * QuickJS calls a hook when a promise is rejected without a handler, and again if it gets one later. Its wasm build
 * exports no function to set the hook. So this adds a function to the module's table, and writes that function's index
 * into the runtime's struct. It relies on the layout of the pinned version.
 */

import type { QuickJSContext, QuickJSHandle } from "quickjs-emscripten-core";

export const TABLE_EXPORT = "table";

const [FIRST_SECTION, EXPORT_SECTION, TABLE_KIND] = [8, 7, 1];

/** A module that exports the function that it imports, which gives that function the hook's wasm type. */
const ADAPTER = Uint8Array.fromHex(
  "0061736d01000000" + "01090160057f7e7e7f7f00" + "020701016501660000" + "07050101660000",
);

/** In `JSRuntime`, the hook comes two words after the interrupt handler, which is within the first of these words. */
const [WORDS_AFTER_INTERRUPT_HANDLER, WORDS_SEARCHED] = [2, 64];

/** The handles are valid only during the call. */
export type RejectionHook = (promise: QuickJSHandle, reason: QuickJSHandle, isHandled: boolean) => void;

/** The same module, which also exports its table of functions. */
export function exportTable(wasm: Uint8Array): Uint8Array<ArrayBuffer> {
  let at = FIRST_SECTION;
  const readNumber = (): number => wasm[at++]! < 128 ? wasm[at - 1]! : wasm[at - 1]! - 128 + 128 * readNumber();
  const encode = (number: number): number[] => number < 128 ? [number] : [number & 127 | 128, ...encode(number >> 7)];

  while (wasm[at++] !== EXPORT_SECTION) at = readNumber() + at;
  const start = at;
  const end = readNumber() + at;

  const added = [TABLE_EXPORT.length, ...new TextEncoder().encode(TABLE_EXPORT), TABLE_KIND, 0];
  const content = [...encode(readNumber() + 1), ...wasm.subarray(at, end), ...added];
  const section = [...encode(content.length), ...content];

  const changed = new Uint8Array(start + section.length + wasm.length - end);
  changed.set(wasm.subarray(0, start));
  changed.set(section, start);
  changed.set(wasm.subarray(end), start + section.length);
  return changed;
}

export function setRejectionHook(
  context: QuickJSContext,
  { memory, table }: { memory: WebAssembly.Memory; table: WebAssembly.Table },
  hook: RejectionHook,
): void {
  // A handle is the address of a value. These two lend theirs to the hook's arguments.
  const [promise, reason] = [context.newNumber(0), context.newNumber(0)];

  function onRejection(_context: number, promiseBits: bigint, reasonBits: bigint, isHandled: number): void {
    const heap = new DataView(memory.buffer);
    heap.setBigInt64(promise.value, promiseBits, true);
    heap.setBigInt64(reason.value, reasonBits, true);
    hook(promise, reason, isHandled !== 0);
  }

  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(ADAPTER), { e: { f: onRejection } });
  const index = table.grow(1);
  table.set(index, exports.f as () => void);

  const { runtime } = context;
  const struct = new Uint32Array(memory.buffer, Reflect.get(runtime, "rt").value, WORDS_SEARCHED);
  const before = struct.slice();

  runtime.setInterruptHandler(() => false);
  const interruptHandler = struct.findIndex((word, at) => word !== before[at]);
  runtime.removeInterruptHandler();

  if (interruptHandler < 0) throw new Error("This version of QuickJS has another layout.");
  struct[interruptHandler + WORDS_AFTER_INTERRUPT_HANDLER] = index;
}
