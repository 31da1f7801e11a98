import { untilAborted } from "../../runtime/lib/async.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";
import type { UrlGuard } from "../http/url_guard.ts";
import type { BrowserConfig } from "./config.ts";
import type { Driver } from "./driver.ts";
import { BrowserLease } from "./lease.ts";
import { noPage } from "./page/no_page.ts";
import type { Command, Report } from "./page/page_controller.ts";
import { Refs } from "./refs.ts";
import { BrowserUrlGuard } from "./url_guard.ts";
import { within } from "./within.ts";

/** What a browser gets to start, and, beyond a command's own time, to say that the command has timed out. */
const START_MS = 90_000;
const GRACE_MS = 10_000;

const CRASHED = "The browser crashed or was disconnected.";

export interface SessionDeps {
  config: BrowserConfig;
  guard: UrlGuard;
  openDriver(gatekeeper: BrowserUrlGuard, signal: AbortSignal): Promise<Driver>;
  onClosed(): void;
}

interface Call {
  signal: AbortSignal;
  /** Without this, no dialog is left waiting for an answer. */
  canAnswer: boolean;
  /** Whether the scope waits for a person, such as to approve a click. The page is kept for that. */
  isWaiting(): boolean;
}

/** A scope's browser. It opens on the first navigation, and again after it has crashed or lain idle. */
export class Session implements AsyncDisposable {
  readonly #deps: SessionDeps;
  readonly #gatekeeper: BrowserUrlGuard;
  readonly #refs = new Refs();
  readonly #locks = new Locks();
  readonly #closed = new AbortController();
  #driver?: Driver;
  #whyClosed?: string;
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(deps: SessionDeps) {
    this.#deps = deps;
    this.#gatekeeper = new BrowserUrlGuard(deps.guard);
  }

  /** Calls take turns, in order of arrival. */
  take<Result>(call: Call, work: (turn: BrowserLease) => Promise<Result>) {
    const { command_timeout } = this.#deps.config;
    const signal = AbortSignal.any([call.signal, this.#closed.signal]);

    const send = (action: Command["action"], args: unknown, seconds = command_timeout) =>
      this.#send({ action, args, timeoutMs: seconds * 1000, canAnswer: call.canAnswer }, signal);

    return this.#locks.hold([this], signal, async () => {
      clearTimeout(this.#idleTimer);

      try {
        return await work(new BrowserLease(send, this.#refs, this.#gatekeeper));
      } finally {
        this.#dropOnceIdle(call);
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed.abort(new ToolError("failed", "The browser has been closed."));
    await this.#dropInTurn();
    this.#deps.onClosed();
  }

  async #send(command: Command, signal: AbortSignal): Promise<Report> {
    const opens = command.action === "navigate";
    if (this.#driver?.isAlive === false) await this.#drop(CRASHED);
    if (!this.#driver && !opens) throw noPage(this.#whyClosed);
    if (opens) this.#gatekeeper.forget();

    const isFresh = !this.#driver;
    const driver = this.#driver ??= await this.#open(signal);
    const report = await within(command.timeoutMs + GRACE_MS, untilAborted(driver.perform(command, signal), signal));
    if (report && !report.failure) return report;

    if (!report?.failure || !driver.isAlive) {
      await this.#drop(report ? CRASHED : "The browser stopped answering, and was closed.");
      if (report && opens && !isFresh) return await this.#send(command, signal);
      throw new ToolError(report ? "failed" : "timeout", noPage(this.#whyClosed).message);
    }

    const { code, message, url } = report.failure;
    throw (url && this.#gatekeeper.failureAt(url)) || new ToolError(code, message);
  }

  async #open(signal: AbortSignal): Promise<Driver> {
    const late = new AbortController();
    const tooSlow = new ToolError("timeout", `The browser did not start in ${START_MS / 1000} s.`);
    const timer = setTimeout(() => late.abort(tooSlow), START_MS);

    try {
      return await this.#deps.openDriver(this.#gatekeeper, AbortSignal.any([signal, late.signal]));
    } finally {
      clearTimeout(timer);
    }
  }

  /** After a wait the time starts again, or the page could go just as the person answers. */
  #dropOnceIdle(call: Call, hasWaited = false): void {
    const seconds = this.#deps.config.inactivity_timeout;
    const why = `The browser was closed after ${seconds} s without a call (browser.inactivity_timeout).`;

    const check = () => {
      const isWaiting = call.isWaiting();
      if (isWaiting || hasWaited) this.#dropOnceIdle(call, isWaiting);
      else this.#dropInTurn(why);
    };
    this.#idleTimer = setTimeout(check, seconds * 1000);
    Deno.unrefTimer(this.#idleTimer);
  }

  #dropInTurn(why?: string): Promise<void> {
    return this.#locks.hold([this], new AbortController().signal, () => this.#drop(why));
  }

  async #drop(why?: string): Promise<void> {
    const driver = this.#driver;
    clearTimeout(this.#idleTimer);
    if (!driver) return;

    this.#driver = undefined;
    this.#whyClosed = why;
    this.#refs.clear();

    // A browser that cannot be closed in good order is gone already, or its service will time it out.
    await Promise.resolve(driver[Symbol.asyncDispose]()).catch(() => {});
  }
}
