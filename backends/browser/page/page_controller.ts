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
  /** Whether the caller can answer a dialog. */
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

/** Runs commands in one browser context, one at a time. No dialog or page can make it wait forever. */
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
    const done = new AbortController();
    const timer = setTimeout(() => done.abort(), timeoutMs);
    const signal = AbortSignal.any([cancelled, done.signal]);

    const outcome: Partial<CommandResult> = {};
    const dialogOpened = new Promise<void>((resolve) => this.#dialogs.onPending = resolve);
    const context = { tabs: this.#tabs, dialogs: this.#dialogs, log: this.#log, timeoutMs, signal };

    try {
      await untilAborted(Promise.race([this.#act(command, context, outcome), dialogOpened]), signal);
    } catch (thrown) {
      const error = done.signal.aborted ? await this.#timedOut(timeoutMs) : this.#toToolError(thrown);
      outcome.failure = {
        code: error.code,
        message: error.message,
        ...error instanceof LoadFailure && { url: error.url },
      };
    } finally {
      clearTimeout(timer);
      done.abort();
      if (!cancelled.aborted) this.#dialogs.keepsPending = canAnswer;
    }

    const url = this.#tabs.all.at(-1)?.page.url().slice(0, MAX_URL_CHARS) ?? "";

    // A page that a dialog is blocking cannot report its title.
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
    const hasPendingDialog = () => dialogs.pending.length > 0;

    if (!(action in KEEPS_DIALOG)) {
      dialogs.keepsPending = false;
      await dialogs.dismissAll();
    }
    if (action === "readTree" && hasPendingDialog()) return;

    // A page cannot block navigation away from it, even by opening one dialog after another.
    if (action === "navigate") await tabs.closeStuck(STUCK_MS);
    if (action in INTERACTIONS) dialogs.keepsPending = canAnswer;

    using watcher = action in INTERACTIONS ? new NavigationWatcher(this.#context, tabs) : undefined;
    try {
      signal.throwIfAborted();
      outcome.value = await ACTIONS[action](context, args as never);
    } catch (error) {
      if (!/net::ERR_/.test(playwrightReason(error))) throw error;

      // Wait for the browser's error page, which would otherwise interrupt the next navigation.
      await watcher?.settled(context);
      throw error;
    }

    if (hasPendingDialog()) return;
    await watcher?.settled(context);

    const title = await tabs.all.at(-1)?.page.mainFrame().title().catch(() => "");
    outcome.title = title?.slice(0, MAX_TITLE_CHARS).toWellFormed() ?? "";
  }

  async #timedOut(timeoutMs: number): Promise<ToolError> {
    const summary = `The page did not respond in ${timeoutMs / 1000} s`;

    if (await this.#tabs.closeStuck(STUCK_MS)) {
      const { message } = noPageError(`${summary}, and was closed, as a script of its never ends.`);
      return new ToolError("timeout", message);
    }
    return new ToolError(
      "timeout",
      `${summary}. Call browser_snapshot to see it as it is, or raise browser.command_timeout.`,
    );
  }

  #toToolError(thrown: unknown): ToolError {
    if (thrown instanceof ToolError) return thrown;

    const reason = playwrightReason(thrown);
    if (/crashed/i.test(reason)) return noPageError("The page crashed.");
    return new ToolError("failed", `The browser failed: ${reason}`);
  }
}
