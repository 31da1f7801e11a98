import { spawn, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";

const BOOT = fileURLToPath(new URL("./modal_boot.sh", import.meta.url));
const UNSHARE = ["--user", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"];
const ENV = { PATH: "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", HOME: "/root" };

export const GENERIC_STATUS = { success: 1, failure: 2, terminated: 3, timeout: 4, idleTimeout: 7 };

export const canRunSandboxes = spawnSync("unshare", [...UNSHARE, "--mount-proc", "nsenter", "--version"]).status === 0;

/** A sandbox of the Modal mock. Like Modal's, it is idle whenever none of its execs is running. */
export class MockSandbox {
  id = `sb-${crypto.randomUUID().replaceAll("-", "").slice(0, 26)}`;
  taskId = `ta-${this.id.slice(3)}`;
  jwt = signedToken();
  execs = new Map();
  /** How it ended, once it has. */
  result;

  #child;
  #init;
  #running = 0;
  #idleTimer;

  constructor(details) {
    Object.assign(this, details);
  }

  async boot(root, volume = "") {
    const { entrypointArgs, volumeMounts } = this.definition;
    const args = [...UNSHARE, "bash", BOOT, root, volume, volumeMounts[0]?.mountPath ?? "", ...entrypointArgs];
    const child = spawn("unshare", args, { env: ENV, stdio: ["pipe", "pipe", "inherit"] });
    this.#child = child;
    this.ended = once(child, "close");

    const [pid] = await Promise.race([once(child.stdout.resume(), "data"), this.ended]);
    if (child.exitCode !== null) throw new Error("The sandbox did not boot.");

    this.#init = Number(String(pid));
    this.#countDown();
  }

  start(execId, command, piped) {
    const enter = ["--target", String(this.#init), "--user", "--preserve-credentials", "--mount", "--pid"];
    const stdio = ["pipe", ...piped.map((isPiped) => isPiped ? "pipe" : "ignore")];
    const child = spawn("nsenter", [...enter, "--root", "--wd", "--", ...command], { env: ENV, stdio });
    child.stdin.on("error", () => {});

    clearTimeout(this.#idleTimer);
    this.#running++;
    child.on("exit", () => {
      this.#running--;
      this.#countDown();
    });

    const outputs = [child.stdout, child.stderr].map((stream) => stream && new Output(stream));
    const closed = once(child, "close");
    this.execs.set(execId, { command, stdin: child.stdin, written: 0, isEnded: false, outputs, closed });
  }

  async end(status = GENERIC_STATUS.terminated) {
    clearTimeout(this.#idleTimer);
    this.#child.stdin.end();
    this.result ??= { status };

    await Promise.all([this.ended, ...[...this.execs.values()].map(({ closed }) => closed)]);
  }

  #countDown() {
    const seconds = this.definition.idleTimeoutSecs;
    if (this.#running > 0 || this.result || !seconds) return;
    this.#idleTimer = setTimeout(() => this.end(GENERIC_STATUS.idleTimeout), seconds * 1000);
  }
}

/** All that an exec has written to one stream, to be read from any offset. */
class Output {
  length = 0;
  #chunks = [];
  #isEnded = false;
  #events = new EventEmitter();

  constructor(stream) {
    stream.on("data", (chunk) => {
      this.#chunks.push(chunk);
      this.length += chunk.length;
      this.#events.emit("change");
    });
    stream.on("close", () => {
      this.#isEnded = true;
      this.#events.emit("change");
    });
  }

  async *from(offset, signal) {
    for (let index = 0, start = 0;; index++) {
      while (index === this.#chunks.length && !this.#isEnded) await once(this.#events, "change", { signal });

      const chunk = this.#chunks[index];
      if (!chunk) return;
      if (start + chunk.length > offset) yield chunk.subarray(Math.max(0, offset - start));
      start += chunk.length;
    }
  }
}

/** It has the shape of a JWT, since the SDK reads when it expires. */
export function signedToken() {
  return ["e30", btoa(JSON.stringify({ exp: Math.floor(Date.now() / 1000) + 3600 })), crypto.randomUUID()].join(".");
}
