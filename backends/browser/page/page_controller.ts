import type { BrowserContext } from "playwright-core";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { type ErrorCode, ToolError } from "../../../runtime/lib/errors.ts";
import { type ActionName, ACTIONS, ACTS, PATIENT } from "./actions.ts";
import { ConsoleLog } from "./console_log.ts";
import { type DialogNote, Dialogs } from "./dialogs.ts";
import { LoadFailure, NavigationWatcher } from "./navigation_watcher.ts";
import { noPage } from "./no_page.ts";
import { reasonIn } from "./reason_in.ts";
import type { Stage } from "./stage.ts";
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

export interface Report {
  result?: unknown;
  /** `url` is that of a page that could not be loaded. */
  failure?: { code: ErrorCode; message: string; url?: string };
  url: string;
  title: string;
  answered: DialogNote[];
  pending: DialogNote[];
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

  async perform(command: Command, cancelled: AbortSignal): Promise<Report> {
    const { timeoutMs, canAnswer } = command;
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), timeoutMs);
    const signal = AbortSignal.any([cancelled, over.signal]);

    const outcome: Partial<Report> = {};
    const held = new Promise<void>((resolve) => this.#dialogs.onHeld = resolve);
    const stage = { tabs: this.#tabs, dialogs: this.#dialogs, log: this.#log, timeoutMs, signal };

    try {
      await untilAborted(Promise.race([this.#act(command, stage, outcome), held]), signal);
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
  async #act({ action, args, canAnswer }: Command, stage: Stage, outcome: Partial<Report>): Promise<void> {
    const { dialogs, tabs, signal } = stage;
    const isHeld = () => dialogs.pending.length > 0;

    if (!(action in PATIENT)) {
      dialogs.holds = false;
      await dialogs.dismissAll();
    }
    if (action === "readTree" && isHeld()) return;

    // A page that is being left has no say, even one that asks again and again.
    if (action === "navigate") await tabs.closeStuck(STUCK_MS);
    if (action in ACTS) dialogs.holds = canAnswer;

    using aftermath = action in ACTS ? new NavigationWatcher(this.#context, tabs) : undefined;
    try {
      signal.throwIfAborted();
      outcome.result = await ACTIONS[action](stage, args as never);
    } catch (error) {
      if (!/net::ERR_/.test(reasonIn(error))) throw error;

      // The browser's error page is yet to come, and would interrupt the next navigation.
      await aftermath?.settled(stage);
      throw error;
    }

    if (isHeld()) return;
    await aftermath?.settled(stage);

    const title = await tabs.all.at(-1)?.page.mainFrame().title().catch(() => "");
    outcome.title = title?.slice(0, MAX_TITLE_CHARS).toWellFormed() ?? "";
  }

  async #timedOut(timeoutMs: number): Promise<ToolError> {
    const late = `The page did not respond in ${timeoutMs / 1000} s`;

    if (await this.#tabs.closeStuck(STUCK_MS)) {
      return new ToolError("timeout", noPage(`${late}, and was closed, as a script of its never ends.`).message);
    }
    return new ToolError(
      "timeout",
      `${late}. Call browser_snapshot to see it as it is, or raise browser.command_timeout.`,
    );
  }

  #explained(thrown: unknown): ToolError {
    if (thrown instanceof ToolError) return thrown;

    const reason = reasonIn(thrown);
    if (/crashed/i.test(reason)) return noPage("The page crashed.");
    return new ToolError("failed", `The browser failed: ${reason}`);
  }
}
