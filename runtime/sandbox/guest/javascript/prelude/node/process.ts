import { define } from "../built_ins.ts";
import { host, load, machine, type Success } from "../natives.ts";
import { announceExit, end, EXIT, hasEnded } from "../outcome.ts";
import { performance } from "../web/performance.ts";
import { bytesOf } from "../web/text_coding.ts";
import { from } from "./buffer.ts";
import { write } from "./console.ts";
import { env, startingVariables } from "./environment.ts";
import { asEmitter, emit } from "./lazy_emitter.ts";
import { nextTick } from "./tasks.ts";
import { unsupported } from "./unsupported.ts";

/** The release of Node whose API the modules follow. */
const NODE_VERSION = "22.0.0";

let folder: string | undefined;
let variables: typeof env | undefined;
let argv: string[] | undefined;
let stdin: object | undefined;

/** The part of Node's `process` that means something in a sandbox. */
export const process = asEmitter("process", {
  execArgv: [],
  /** Scripts use it to start another Node, which the terminal then looks for. */
  execPath: "node",
  exitCode: undefined as number | undefined,
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION },
  release: { name: "node" },
  /** The real one would differ in a replay. */
  pid: 1,
  stdout: outputStream("stdout", 1),
  stderr: outputStream("stderr", 2),
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(nanoseconds()) }),
  uptime: (): number => performance.now() / 1000,
  cwd: (): string => folder ??= machine().workspace,
  nextTick,

  get env(): typeof env {
    return variables ??= Object.assign(env, startingVariables());
  },

  set env(value) {
    variables = value;
  },

  /** A variable that is already set keeps its value. */
  loadEnvFile(path: unknown = ".env"): void {
    const text = Reflect.get(load("modules/fs.ts").exports, "readFileSync")(path, "utf8");
    const loaded: typeof env = Reflect.get(load("modules/util.ts").exports, "parseEnv")(text);
    for (const [name, value] of Object.entries(loaded)) process.env[name] ??= value;
  },

  get argv(): string[] {
    return argv ??= ["talaria", scriptPath()];
  },

  set argv(value) {
    argv = value;
  },

  get stdin(): object {
    return stdin ??= load<{ createStream(): object }>("modules/stdin.ts").createStream();
  },

  get platform(): string {
    return machine().os;
  },

  get arch(): string {
    return machine().arch === "aarch64" ? "arm64" : "x64";
  },

  umask: (mask?: unknown): number => load<{ umask(mask: unknown): number }>("modules/fs/paths.ts").umask(mask),

  chdir(path: unknown): void {
    folder = load<{ enterFolder(path: unknown): string }>("modules/fs/paths.ts").enterFolder(path);
  },

  exit(status?: number): never {
    process.exitCode = status ?? process.exitCode;
    finish({ result: "null" });
    throw EXIT;
  },

  emitWarning(warning: unknown, type?: string | { type?: string }): void {
    const name = (typeof type === "string" ? type : type?.type) ?? "Warning";
    write("stderr", `${warning instanceof Error ? warning : `${name}: ${warning}`}\n`);
  },
});

// These reach the real process, which differs in a replay.
for (const name of ["cpuUsage", "kill", "memoryUsage", "resourceUsage"]) {
  define(process, { [name]: unsupported(`process.${name}`) });
}

/** A script that has no file counts as one in the workspace. */
export function scriptPath(): string {
  const { scriptPath, workspace } = machine();
  return scriptPath ?? `${workspace}/script.js`;
}

/** Ends the run with this result, or with an error if the script has set a non-zero exit status. */
export function finish(success: Success): void {
  announceExit(Number(process.exitCode ?? 0));

  const status = process.exitCode;
  end(Number(status) ? { headline: `The script exited with status ${status}.`, stack: "" } : success);
}

/** As much of a writable stream as `pipe` and `pipeline` need. */
function outputStream(name: "stdout" | "stderr", fd: number) {
  const stream = asEmitter(name, {
    fd,
    writable: true,

    write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
      const data = typeof chunk === "string" && typeof rest[0] === "string" ? from(chunk, rest[0]) : chunk;
      if (typeof data === "string") write(name, data);
      else if (!hasEnded()) host[name](bytesOf(data).slice().buffer);

      const onWritten = rest.at(-1);
      if (typeof onWritten === "function") nextTick(() => onWritten());
      return true;
    },

    end(...args: unknown[]): object {
      if (typeof args[0] === "function") args.unshift("");
      stream.write(args[0] as string ?? "", ...args.slice(1));
      nextTick(() => ["finish", "close"].forEach((event) => emit(name, event)));
      return stream;
    },
  });
  return stream;
}

function nanoseconds(): number {
  return Math.round(performance.now() * 1e6);
}

function hrtime([seconds, nanos] = [0, 0]): number[] {
  const elapsed = nanoseconds() - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
