import { resultWithin, untilAborted } from "../../runtime/lib/async.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";
import type { UrlGuard } from "../http/url_guard.ts";
import type { BrowserConfig } from "./config.ts";
import type { Driver } from "./driver.ts";
import { BrowserLease } from "./lease.ts";
import { noPageError } from "./page/errors.ts";
import type { Command, CommandResult } from "./page/page_controller.ts";
import { Refs } from "./page/refs.ts";
import { BrowserUrlGuard } from "./url_guard.ts";

const START_TIMEOUT_MS = 90_000;

/** How long the driver has, after a command's own timeout, to report that timeout. */
const GRACE_MS = 10_000;

const CRASHED = "The browser crashed or was disconnected.";

export interface SessionDeps {
  config: BrowserConfig;
  guard: UrlGuard;
  /** Awaited before the browser opens. It does not count towards the time that opening may take. */
  fetchPackages(signal: AbortSignal): Promise<void>;
  openDriver(urlGuard: BrowserUrlGuard, signal: AbortSignal): Promise<Driver>;
  onClosed(): void;
}

interface Call {
  signal: AbortSignal;
  /** Whether the caller can answer a dialog. If not, no dialog is left open. */
  canAnswer: boolean;
  /** Whether the scope is waiting for a person, such as for approval of a click. The page stays open meanwhile. */
  isWaiting(): boolean;
}

/** A scope's browser. It opens on the first navigation, and reopens after a crash or an idle timeout. */
export class BrowserSession implements AsyncDisposable {
  readonly #deps: SessionDeps;
  readonly #urlGuard: BrowserUrlGuard;
  readonly #refs = new Refs();
  readonly #locks = new Locks();
  readonly #closed = new AbortController();
  #driver?: Driver;
  #whyClosed?: string;
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(deps: SessionDeps) {
    this.#deps = deps;
    this.#urlGuard = new BrowserUrlGuard(deps.guard);
  }

  /** Runs calls one at a time, in order of arrival. */
  withLease<Result>(call: Call, work: (lease: BrowserLease) => Promise<Result>) {
    const { command_timeout } = this.#deps.config;
    const signal = AbortSignal.any([call.signal, this.#closed.signal]);

    const send = (action: Command["action"], args: unknown, seconds = command_timeout) =>
      this.#send({ action, args, timeoutMs: seconds * 1000, canAnswer: call.canAnswer }, signal);

    return this.#locks.hold([this], signal, async () => {
      clearTimeout(this.#idleTimer);

      try {
        return await work(new BrowserLease(send, this.#refs, this.#urlGuard));
      } finally {
        this.#closeWhenIdle(call);
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed.abort(new ToolError("failed", "The browser has been closed."));
    await this.#closeWithLock();
    this.#deps.onClosed();
  }

  async #send(command: Command, signal: AbortSignal): Promise<CommandResult> {
    const isNavigation = command.action === "navigate";
    if (this.#driver?.isAlive === false) await this.#closeDriver(CRASHED);
    if (!this.#driver && !isNavigation) throw noPageError(this.#whyClosed);
    if (isNavigation) this.#urlGuard.forget();

    const isFresh = !this.#driver;
    const driver = this.#driver ??= await this.#open(signal);
    const result = await resultWithin(
      command.timeoutMs + GRACE_MS,
      untilAborted(driver.perform(command, signal), signal),
    );
    if (result && !result.failure) return result;

    if (!result?.failure || !driver.isAlive) {
      await this.#closeDriver(result ? CRASHED : "The browser stopped answering, and was closed.");
      if (result && isNavigation && !isFresh) return await this.#send(command, signal);
      throw new ToolError(result ? "failed" : "timeout", noPageError(this.#whyClosed).message);
    }

    const { code, message, url } = result.failure;
    throw (url && this.#urlGuard.failureAt(url)) || new ToolError(code, message);
  }

  async #open(signal: AbortSignal): Promise<Driver> {
    await this.#deps.fetchPackages(signal);

    const timeout = new AbortController();
    const tooSlow = new ToolError("timeout", `The browser did not start in ${START_TIMEOUT_MS / 1000} s.`);
    const timer = setTimeout(() => timeout.abort(tooSlow), START_TIMEOUT_MS);

    try {
      return await this.#deps.openDriver(this.#urlGuard, AbortSignal.any([signal, timeout.signal]));
    } finally {
      clearTimeout(timer);
    }
  }

  /** The idle timeout restarts after a wait for a person, or the page could close just as they answer. */
  #closeWhenIdle(call: Call, hasWaited = false): void {
    const seconds = this.#deps.config.inactivity_timeout;
    const why = `The browser was closed after ${seconds} s without a call (browser.inactivity_timeout).`;

    const check = () => {
      const isWaiting = call.isWaiting();
      if (isWaiting || hasWaited) this.#closeWhenIdle(call, isWaiting);
      else this.#closeWithLock(why);
    };
    this.#idleTimer = setTimeout(check, seconds * 1000);
    Deno.unrefTimer(this.#idleTimer);
  }

  #closeWithLock(why?: string): Promise<void> {
    return this.#locks.hold([this], new AbortController().signal, () => this.#closeDriver(why));
  }

  async #closeDriver(why?: string): Promise<void> {
    const driver = this.#driver;
    clearTimeout(this.#idleTimer);
    if (!driver) return;

    this.#driver = undefined;
    this.#whyClosed = why;
    this.#refs.clear();

    // If closing fails, the browser has already gone, or its service will time it out.
    await Promise.resolve(driver[Symbol.asyncDispose]()).catch(() => {});
  }
}
