import { type Frame, FrameDecoder, Kind, textOf, writeFrame } from "../../../process/frames.ts";
import { sendReady } from "../host_connection.ts";
import type { Forker } from "./forker.ts";
import { cString, type Libc, OpenMode } from "./libc.ts";
import { DAMAGED_STATUS } from "./options.ts";

/**
 * A step of the warm-up takes about this much processor time. The next is due once children have used as much, or after
 * a long time with no fork. A program that runs a few light scripts therefore never pays for it.
 */
const STEP_MS = 500;
const IDLE_MS = 10_000;

/** The warm-up ends with this many runs of its first script, so that V8 also compiles the code around a script. */
const FINAL_RUNS = 30;

const REHEARSE_AFTER_MS = 150;

const SELF_TEST_SECONDS = 60;
const [POLLIN, SIGKILL] = [1, 9];

declare const gc: () => void;

export interface TemplateHooks {
  /** The scripts of the warm-up, one for each step. */
  scripts: readonly string[];
  /** Creates the record of written pages, which each child then opens. */
  trackWrites(libc: Libc): { open(): void };
  /** Imports the modules that every script is to find loaded. */
  preload(): void;
  /** Runs a script of our own, and undoes it. It throws if the script fails. */
  runOwn(code: string): Promise<void>;
  /** Exits the process if a file that it loads from is damaged. */
  exitIfDamaged(): void;
}

/** A warm interpreter that forks a child whenever the host asks. It never sees a user's script, seed or data. */
export class Template {
  readonly #libc: Libc;
  readonly #forker: Forker;
  readonly #hooks: TemplateHooks;
  readonly #writtenPages: { open(): void };
  /** The process id of each child, or why it could not be started. */
  readonly #children = new Map<number, number | string>();
  readonly #pollStdin = Int32Array.of(0, POLLIN);
  #steps = 0;
  #childrenMsAtStep = 0;

  constructor(libc: Libc, forker: Forker, hooks: TemplateHooks) {
    this.#libc = libc;
    this.#forker = forker;
    this.#hooks = hooks;
    this.#writtenPages = hooks.trackWrites(libc);
  }

  /** Takes the first step of the warm-up. It then throws unless a child works, and is confined. */
  async prepare(): Promise<void> {
    this.#hooks.preload();
    await this.#warmUpOnce();

    const nowhere = this.#libc.open("/dev/null", OpenMode.readWrite);
    const pid = this.#forker.fork(nowhere);
    if (pid === 0) Deno.exit(await this.#testChild(nowhere).then(() => 0, () => 1));

    const { code, signal } = this.#forker.wait(pid);
    // Another program killed it, which says nothing about forking. The host starts a template that is killed again.
    if (signal === SIGKILL) this.#forker.kill(Deno.pid);
    if (code !== 0 || signal !== 0) throw new Error(`a test of a forked process failed (${code}, signal ${signal})`);
  }

  /** Serves the host's requests. It returns only in a child, once that has been confined. */
  async serve(): Promise<void> {
    const decoder = new FrameDecoder(Infinity);
    const buffer = new Uint8Array(4096);
    sendReady();

    while (true) {
      while (this.#steps < this.#hooks.scripts.length && this.#isTimeToWarmUp()) await this.#warmUpOnce();

      const length = Deno.stdin.readSync(buffer) ?? Deno.exit(0);
      for (const frame of decoder.push(buffer.subarray(0, length))) {
        if (frame.kind === Kind.reap) this.#reap(frame.id);
        else if (this.#fork(frame) === "child") return await this.#waitAsChild();
      }
    }
  }

  /** The host pairs connections with its requests by their order, so every request gets one, even if `fork` fails. */
  #fork(frame: Frame): "child" | "template" {
    let host;
    try {
      this.#forker.makePipes(textOf(frame));
      host = this.#forker.connect();
    } catch (error) {
      writeFrame(Deno.stdout, Kind.failure, frame.id, (error as Error).message);
      return "template";
    }

    try {
      this.#children.set(frame.id, this.#forker.fork(host));
    } catch (error) {
      this.#children.set(frame.id, (error as Error).message);
    }

    if (this.#children.get(frame.id) !== 0) return "template";

    this.#writtenPages.open();
    this.#forker.setUpChild(host, textOf(frame));
    return "child";
  }

  /**
   * A child's first script spends most of its time on page faults. A child that is not needed at once therefore runs a
   * script of our own first, and takes those faults while nobody waits.
   */
  async #waitAsChild(): Promise<void> {
    sendReady();
    if (!this.#hasInputWithin(REHEARSE_AFTER_MS)) await this.#hooks.runOwn(this.#hooks.scripts[0]!);
  }

  /** A child is collected only when the host asks, so the host never signals a process id that has been reused. */
  #reap(id: number): void {
    const child = this.#children.get(id)!;
    this.#children.delete(id);
    if (typeof child === "string") return writeFrame(Deno.stdout, Kind.reply, id, JSON.stringify({ error: child }));

    this.#forker.kill(child);
    const status = this.#forker.wait(child);
    if (status.code === DAMAGED_STATUS) this.#hooks.exitIfDamaged();
    writeFrame(Deno.stdout, Kind.reply, id, JSON.stringify(status));
  }

  #isTimeToWarmUp(): boolean {
    return this.#libc.childrenMs() - this.#childrenMsAtStep >= STEP_MS || !this.#hasInputWithin(IDLE_MS);
  }

  #hasInputWithin(ms: number): boolean {
    return this.#libc.call.poll(this.#pollStdin, 1n, ms) !== 0;
  }

  async #warmUpOnce(): Promise<void> {
    const { scripts, runOwn } = this.#hooks;
    await runOwn(scripts[this.#steps++]!);
    this.#childrenMsAtStep = this.#libc.childrenMs();

    const isLast = this.#steps > 1 && this.#steps === scripts.length;
    for (let run = 0; isLast && run < FINAL_RUNS; run++) await runOwn(scripts[0]!);

    // A fork and an exit take time for each page of the template.
    gc();
    this.#libc.call.malloc_trim(0n);
    if (isLast) this.#forker.useHugePages();
  }

  /** Memory that was not copied would show at the first full collection. */
  async #testChild(host: number): Promise<void> {
    this.#libc.call.alarm(SELF_TEST_SECONDS);
    this.#writtenPages.open();
    this.#forker.setUpChild(host);

    gc();
    await this.#hooks.runOwn(this.#hooks.scripts[0]!);
    if (this.#libc.call.open(cString("/dev/null"), OpenMode.read) >= 0) throw new Error("The filter has no effect.");
  }
}
