import { machine, type Success } from "../natives.ts";
import { end, EXIT } from "../outcome.ts";
import { performance } from "../web/performance.ts";
import { bytesOf, TextDecoder } from "../web/text_coding.ts";
import { write } from "./console.ts";
import { timerGlobals } from "./timers.ts";

/** The part of Node's `process` that means something in a sandbox. */
export const process = {
  argv: ["talaria", "<script>"],
  env: {},
  exitCode: undefined as number | undefined,
  stdout: outputStream("stdout"),
  stderr: outputStream("stderr"),
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(nanoseconds()) }),
  cwd: (): string => machine().workspace,

  get platform(): string {
    return machine().os;
  },

  get arch(): string {
    return machine().arch === "aarch64" ? "arm64" : "x64";
  },

  exit(status?: number): never {
    finish({ result: "null" }, status);
    throw EXIT;
  },

  nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
    timerGlobals.queueMicrotask(() => callback(...args));
  },
};

/** Ends the run with this result, or with an error if the script has set a non-zero exit status. */
export function finish(success: Success, status = process.exitCode): void {
  end(Number(status) ? { headline: `The script exited with status ${status}.`, stack: "" } : success);
}

function outputStream(stream: "stdout" | "stderr") {
  return {
    write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
      write(stream, typeof chunk === "string" ? chunk : new TextDecoder().decode(bytesOf(chunk)));

      const onWritten = rest.at(-1);
      if (typeof onWritten === "function") timerGlobals.queueMicrotask(() => onWritten());
      return true;
    },
  };
}

function nanoseconds(): number {
  return Math.round(performance.now() * 1e6);
}

function hrtime([seconds, nanos] = [0, 0]): number[] {
  const elapsed = nanoseconds() - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
