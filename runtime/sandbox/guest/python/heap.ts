/** The layout of Pyodide's memory, and of the heap that dlmalloc keeps in it. */

import type { Region } from "../heap_image.ts";

/** The part of Emscripten's module that describes its memory. */
export interface Heap {
  memory: WebAssembly.Memory;
  LDSO: { loadedLibsByName: { __main__: { exports: MainExports } } };
  _malloc(length: number): number;
  _sbrk(increment: 0): number;
  _emscripten_stack_get_base(): number;
  _emscripten_stack_get_end(): number;
}

interface MainExports {
  in6addr_loopback: { valueOf(): number };
  tzname: { valueOf(): number };
  PyExc_OSError: { valueOf(): number };
  _Py_SetImmortal(address: number): void;
}

/** Below the static data. Only a stray pointer writes here, and Emscripten keeps a mark in it. */
const NULL_PAGE: Region = [0, 1024];

/** The most that dlmalloc keeps at the start of a free chunk: its sizes, and its links to other free ones. */
const FREE_HEADER_BYTES = 32;
const USED_HEADER_BYTES = 4;
const FLAG_BITS = 0b111;
const FLAGS_IF_FREE = 0b001;

/** A smaller gap costs more to step over than to copy, and would spread a run's objects over many pages. */
const MIN_GAP_BYTES = 16 * 1024;

/**
 * The memory that a run can change and the next would notice. In order of address, memory holds constants, variables,
 * the stack and the heap. The constants, the stack and the heap's free space are left out.
 */
export function liveRegions(module: Heap): Region[] {
  // The linker puts all constants together, and this is the last of them that has a name.
  const constantsEnd = module.LDSO.loadedLibsByName.__main__.exports.in6addr_loopback.valueOf();
  const regions = [NULL_PAGE, [constantsEnd, module._emscripten_stack_get_end()] as const];
  let from = module._emscripten_stack_get_base();

  for (const [start, end] of freeChunks(module).filter((chunk) => !isSmall(chunk))) {
    regions.push([from, start + FREE_HEADER_BYTES]);
    from = end;
  }
  return [...regions, [from, module._sbrk(0)]];
}

/** Allocates the heap's small gaps for good, so that a run's objects lie next to each other. */
export function fillSmallGaps(module: Heap): void {
  for (const [start, end] of freeChunks(module).filter(isSmall)) module._malloc(end - start - USED_HEADER_BYTES);
}

function isSmall([start, end]: Region): boolean {
  return end - start < MIN_GAP_BYTES;
}

/** If the heap cannot be walked to its end, as when something else has moved the break, all of it counts as in use. */
function freeChunks(module: Heap): Region[] {
  const words = new Uint32Array(module.memory.buffer);
  const end = module._sbrk(0);
  const free: Region[] = [];

  for (let chunk = module._emscripten_stack_get_base(), size; chunk < end; chunk += size) {
    const head = words[chunk / Uint32Array.BYTES_PER_ELEMENT + 1]!;
    size = head & ~FLAG_BITS;
    if (size <= 0 || chunk + size > end) return [];
    if ((head & FLAG_BITS) === FLAGS_IF_FREE) free.push([chunk, chunk + size]);
  }
  return free;
}
