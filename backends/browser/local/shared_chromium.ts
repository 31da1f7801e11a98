import { resultWithin, settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { Locks } from "../../../runtime/lib/locks.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { CONTEXT_OPTIONS } from "../connect_playwright.ts";
import type { Driver } from "../driver.ts";
import { PageController } from "../page/page_controller.ts";
import type { BrowserUrlGuard } from "../url_guard.ts";
import { type ChromiumProcess, startChromium } from "./chromium_process.ts";
import { GuardProxy } from "./guard_proxy.ts";
import type { LaunchDeps } from "./prepare_launch.ts";

/** A browser that takes longer than this for a trivial request has frozen. */
const FROZEN_MS = 10_000;

/** The `chromium-local` backend: one process, with a context and a proxy for each scope. */
export class SharedChromium implements AsyncDisposable {
  readonly #deps: LaunchDeps & { reaper: Reaper };
  readonly #locks = new Locks();
  #process?: ChromiumProcess;
  #users = 0;
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(deps: LaunchDeps & { reaper: Reaper }) {
    this.#deps = deps;
  }

  async openDriver(urlGuard: BrowserUrlGuard, signal: AbortSignal): Promise<Driver> {
    await using stack = new AsyncDisposableStack();
    stack.use(this.#retain());

    const process = await this.#locks.hold([this], signal, async () => {
      if (this.#process && !await this.#responds(this.#process)) await this.#stop();
      return this.#process ??= await startChromium(this.#deps, signal);
    });
    const proxy = stack.use(new GuardProxy(urlGuard));
    const opening = process.browser.newContext({ ...CONTEXT_OPTIONS, proxy: proxy.settings });

    stack.defer(async () => {
      const closing = opening.then((context) => context.close());
      if (!await settlesWithin(closing, FROZEN_MS)) await process[Symbol.asyncDispose]();
    });
    const controller = new PageController(await untilAborted(opening, signal));

    const owned = stack.move();
    return {
      get isAlive() {
        return process.browser.isConnected();
      },
      perform: (command, signal) => controller.perform(command, signal),
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#idleTimer);
    return this.#locks.hold([this], new AbortController().signal, () => this.#stop());
  }

  /** Pings the browser, which may have died too recently for its disconnect event to have arrived. */
  async #responds({ browser }: ChromiumProcess): Promise<boolean> {
    const ping = browser.newBrowserCDPSession().then((session) => session.detach());
    return await resultWithin(FROZEN_MS, ping.then(() => true, () => false)) ?? false;
  }

  async #stop(): Promise<void> {
    await using _process = this.#process;
    this.#process = undefined;
  }

  /** Counts a user. The process stays for a while after its last one, because the next run is likely to need it. */
  #retain(): Disposable {
    this.#users++;
    clearTimeout(this.#idleTimer);

    return {
      [Symbol.dispose]: () => {
        if (--this.#users > 0) return;

        this.#idleTimer = setTimeout(() => this[Symbol.asyncDispose](), this.#deps.config.inactivity_timeout * 1000);
        Deno.unrefTimer(this.#idleTimer);
      },
    };
  }
}
