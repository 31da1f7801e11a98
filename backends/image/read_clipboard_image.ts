import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { findProgram } from "../../runtime/process/find_program.ts";
import { sentence } from "../http/failure_text.ts";

/** The program that owns the clipboard has to answer, and may hang. */
const TIMEOUT_MS = 10_000;
const MAX_STDERR_BYTES = 4096;
const TYPES = ["image/png", "image/jpeg", "image/webp", "image/gif"];

/** The variables that the programs need to find the desktop. They get no secrets. */
const DESKTOP_VARIABLES = /^(PATH|HOME|LANG|LC_\w+|DISPLAY|XAUTHORITY|WAYLAND_\w+|XDG_\w+)$/;
type Run = (...args: string[]) => Promise<Uint8Array>;

interface Reader {
  program: string;
  /** The variable that names the display, without which the program is of no use. */
  display?: string;
  read(run: Run): Promise<Uint8Array | undefined>;
}

const READERS: readonly Reader[] = [
  {
    program: "wl-paste",
    display: "WAYLAND_DISPLAY",
    async read(run) {
      const type = imageTypeIn(await run("--list-types"));
      return type ? await run("--no-newline", "--type", type) : undefined;
    },
  },
  {
    program: "xclip",
    display: "DISPLAY",
    async read(run) {
      const paste = (target: string) => run("-selection", "clipboard", "-out", "-target", target);
      const type = imageTypeIn(await paste("TARGETS"));
      return type ? await paste(type) : undefined;
    },
  },
  { program: "pngpaste", read: (run) => run("-") },
  {
    program: "osascript",
    async read(run) {
      const printed = new TextDecoder().decode(await run("-e", "the clipboard as «class PNGf»"));
      const [, hex] = /data PNGf([\dA-F]+)/.exec(printed) ?? [];
      return hex ? Uint8Array.fromHex(hex.slice(0, hex.length & ~1)) : undefined;
    },
  },
];

/** Reads the image on this machine's clipboard. A larger image is truncated, to `maxBytes` or more. */
export async function readClipboardImage(env: Environment, maxBytes: number, signal: AbortSignal): Promise<Uint8Array> {
  const errors: string[] = [];

  for (const { program, display, read } of READERS) {
    const path = findProgram(program, env);
    if (!path || (display && !env[display])) continue;

    try {
      // osascript prints two digits for each byte, after a few words.
      const bytes = await read((...args) => runProgram(path, args, env, 2 * maxBytes + 100, signal));
      if (bytes?.length) return bytes;
      errors.push("");
    } catch (error) {
      signal.throwIfAborted();
      errors.push(` ${program}: ${sentence((error as Error).message)}`);
    }
  }

  if (errors.length > 0) {
    throw new ToolError("not_found", `No image is on the clipboard. Copy one, or give a path.${errors.join("")}`);
  }
  throw new ToolError(
    "unavailable",
    "The clipboard cannot be read. That takes a desktop, with wl-clipboard on Wayland or xclip on X11. Give a path.",
  );
}

function imageTypeIn(listing: Uint8Array): string | undefined {
  const offered = new TextDecoder().decode(listing).split(/\s+/);
  return TYPES.find((type) => offered.includes(type)) ?? offered.find((type) => type.startsWith("image/"));
}

async function runProgram(path: string, args: string[], env: Environment, maxBytes: number, signal: AbortSignal) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  await using child = new Deno.Command(path, {
    args,
    clearEnv: true,
    env: Object.fromEntries(Object.entries(env).filter(([name]) => DESKTOP_VARIABLES.test(name))),
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
    signal: AbortSignal.any([signal, timeout]),
  }).spawn();

  const stderrBytes = readUpTo(MAX_STDERR_BYTES, child.stderr);
  const bytes = await readUpTo(maxBytes, child.stdout);
  if (bytes.length >= maxBytes) await child[Symbol.asyncDispose]();

  const [{ success }, stderr] = await Promise.all([child.status, stderrBytes]);
  if (bytes.length >= maxBytes || success) return bytes;

  if (timeout.aborted) throw new Error(`No answer came in ${TIMEOUT_MS / 1000} s`);
  throw new Error(new TextDecoder().decode(stderr) || "It failed");
}

async function readUpTo(maxBytes: number, stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<Uint8Array> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;

  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= maxBytes) break;
  }
  return await new Blob(chunks).bytes();
}
