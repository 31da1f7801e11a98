import type { BrowserContext } from "playwright-core";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { type ErrorCode, ToolError } from "../../../runtime/lib/errors.ts";
import type { ActionContext } from "./action_context.ts";
import { type ActionName, ACTIONS, INTERACTIONS, KEEPS_DIALOG } from "./actions.ts";
import { ConsoleLog } from "./console_log.ts";
import { type DialogInfo, Dialogs } from "./dialogs.ts";
import { noPageError, playwrightReason } from "./errors.ts";
import { LoadFailure, NavigationWatcher } from "./navigation.ts";
import { Tabs } from "./tabs.ts";

const STUCK_MS = 2000;
const MAX_TITLE_CHARS = 1000;
const MAX_URL_CHARS = 8000;

export interface Command {
  action: ActionName;
  args: unknown;
  timeoutMs: number;
  /** Whether the caller has the means to answer a dialog. */
  canAnswer: boolean;
}

export interface CommandResult {
  value?: unknown;
  /** `url` is that of a page that could not be loaded. */
  failure?: { code: ErrorCode; message: string; url?: string };
  url: string;
  title: string;
  answered: DialogInfo[];
  pending: DialogInfo[];
}

/** Carries out commands in one browser context, one at a time. No dialog and no page can make it wait for ever. */
export class PageController {
  readonly #context: BrowserContext;
  readonly #tabs: Tabs;
  readonly #dialogs: Dialogs;
  readonly #log: ConsoleLog;
  #lastSeen = { url: "", title: "" };

  constructor(context: BrowserContext) {
    this.#context = context;
    this.#tabs = new Tabs(context);
    this.#dialogs = new Dialogs(context);
    this.#log = new ConsoleLog(context);
    context.setDefaultTimeout(0);
  }

  async perform(command: Command, cancelled: AbortSignal): Promise<CommandResult> {
    const { timeoutMs, canAnswer } = command;
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), timeoutMs);
    const signal = AbortSignal.any([cancelled, over.signal]);

    const outcome: Partial<CommandResult> = {};
    const held = new Promise<void>((resolve) => this.#dialogs.onHeld = resolve);
    const context = { tabs: this.#tabs, dialogs: this.#dialogs, log: this.#log, timeoutMs, signal };

    try {
      await untilAborted(Promise.race([this.#act(command, context, outcome), held]), signal);
    } catch (thrown) {
      const error = over.signal.aborted ? await this.#timedOut(timeoutMs) : this.#explained(thrown);
      outcome.failure = {
        code: error.code,
        message: error.message,
        ...error instanceof LoadFailure && { url: error.url },
      };
    } finally {
      clearTimeout(timer);
      over.abort();
      if (!cancelled.aborted) this.#dialogs.holds = canAnswer;
    }

    const url = this.#tabs.all.at(-1)?.page.url().slice(0, MAX_URL_CHARS) ?? "";

    // A page that a dialog holds cannot be asked for its title.
    const title = outcome.title ?? (url === this.#lastSeen.url ? this.#lastSeen.title : "");
    this.#lastSeen = { url, title };
    return { ...outcome, url, title, answered: this.#dialogs.takeAnswered(), pending: this.#dialogs.pending };
  }

  /** Fills in `outcome` as it goes, since a dialog may end the command at any point. */
  async #act(
    { action, args, canAnswer }: Command,
    context: ActionContext,
    outcome: Partial<CommandResult>,
  ): Promise<void> {
    const { dialogs, tabs, signal } = context;
    const isHeld = () => dialogs.pending.length > 0;

    if (!(action in KEEPS_DIALOG)) {
      dialogs.holds = false;
      await dialogs.dismissAll();
    }
    if (action === "readTree" && isHeld()) return;

    // A page that is being left has no say, even one that asks again and again.
    if (action === "navigate") await tabs.closeStuck(STUCK_MS);
    if (action in INTERACTIONS) dialogs.holds = canAnswer;

    using watcher = action in INTERACTIONS ? new NavigationWatcher(this.#context, tabs) : undefined;
    try {
      signal.throwIfAborted();
      outcome.value = await ACTIONS[action](context, args as never);
    } catch (error) {
      if (!/net::ERR_/.test(playwrightReason(error))) throw error;

      // The browser's error page is yet to come, and would interrupt the next navigation.
      await watcher?.settled(context);
      throw error;
    }

    if (isHeld()) return;
    await watcher?.settled(context);

    const title = await tabs.all.at(-1)?.page.mainFrame().title().catch(() => "");
    outcome.title = title?.slice(0, MAX_TITLE_CHARS).toWellFormed() ?? "";
  }

  async #timedOut(timeoutMs: number): Promise<ToolError> {
    const late = `The page did not respond in ${timeoutMs / 1000} s`;

    if (await this.#tabs.closeStuck(STUCK_MS)) {
      return new ToolError("timeout", noPageError(`${late}, and was closed, as a script of its never ends.`).message);
    }
    return new ToolError(
      "timeout",
      `${late}. Call browser_snapshot to see it as it is, or raise browser.command_timeout.`,
    );
  }

  #explained(thrown: unknown): ToolError {
    if (thrown instanceof ToolError) return thrown;

    const reason = playwrightReason(thrown);
    if (/crashed/i.test(reason)) return noPageError("The page crashed.");
    return new ToolError("failed", `The browser failed: ${reason}`);
  }
}
