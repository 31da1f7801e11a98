import { IS_MACOS, libc } from "./libc.ts";

const MASK_BYTES = 128;

/**
 * Holds this thread and another process's main thread to one core, until the result is disposed of. Two processes that
 * take turns then hand over in a few microseconds, where waking an idle core costs ten times that. macOS has no such call.
 */
export function shareOneCore(pid: number): Disposable {
  const core = IS_MACOS ? -1 : libc.sched_getcpu!();
  const size = BigInt(MASK_BYTES);
  const restore = new DisposableStack();

  for (const thread of core >= 0 && core < 8 * MASK_BYTES ? [0, pid] : []) {
    const [before, only] = [new Uint8Array(MASK_BYTES), new Uint8Array(MASK_BYTES)];
    only[core >> 3] = 1 << (core & 7);

    if (libc.sched_getaffinity!(thread, size, before) < 0 || libc.sched_setaffinity!(thread, size, only) < 0) break;
    restore.defer(() => void libc.sched_setaffinity!(thread, size, before));
  }
  return restore;
}
