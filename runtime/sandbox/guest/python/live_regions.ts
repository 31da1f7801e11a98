import type { Region } from "../heap_image.ts";
import type { Pyodide } from "./pyodide.ts";

/** Below the static data. Only a stray pointer writes here, and Emscripten keeps a mark in it. */
const NULL_PAGE: Region = [0, 1024];

/** The most that dlmalloc keeps at the start of a free chunk: its sizes, and its links to other free ones. */
const FREE_HEADER_BYTES = 32;
const FLAG_BITS = 0b111;
const FLAGS_IF_FREE = 0b001;

/** A smaller gap costs more to step over than to copy. */
const MIN_GAP_BYTES = 1024;

/**
 * The memory that a run can change and the next would notice. In order of address, memory holds constants, variables,
 * the stack and the heap. The constants, the stack and the heap's free space are left out.
 */
export function liveRegions({ _module: module }: Pyodide): Region[] {
  // The linker puts all constants together, and this is the last of them that has a name.
  const constantsEnd = module.LDSO.loadedLibsByName.__main__.exports.in6addr_loopback.valueOf();
  const heap: Region = [module._emscripten_stack_get_base(), module._sbrk(0)];

  return [NULL_PAGE, [constantsEnd, module._emscripten_stack_get_end()], ...inUse(module.memory, heap)];
}

/** A heap that cannot be walked to its end, as when something else has moved the break, counts whole. */
function inUse(memory: WebAssembly.Memory, [start, end]: Region): Region[] {
  const words = new Uint32Array(memory.buffer);
  const regions: Region[] = [];
  let from = start;

  for (let chunk = start, size; chunk < end; chunk += size) {
    const head = words[chunk / Uint32Array.BYTES_PER_ELEMENT + 1]!;
    size = head & ~FLAG_BITS;
    if (size <= 0 || chunk + size > end) return [[start, end]];
    if ((head & FLAG_BITS) !== FLAGS_IF_FREE || size < MIN_GAP_BYTES) continue;

    regions.push([from, chunk + FREE_HEADER_BYTES]);
    from = chunk + size;
  }
  return [...regions, [from, end]];
}
