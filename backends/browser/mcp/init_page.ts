/** Playwright MCP loads this in its own process, through its `initPage` setting, and calls it for each new tab. */

import type { BrowserContext, Page } from "playwright-core";
import { type Command, type CommandResult, PageController } from "../page/page_controller.ts";

/** What code that the server runs finds as `page.context().talaria`. */
class Remote {
  readonly #controller: PageController;
  #current?: AbortController;

  constructor(context: BrowserContext) {
    this.#controller = new PageController(context);
  }

  perform(page: Page, command: Command): Promise<CommandResult> {
    // The server would hold the answer back for the requests that it sees, even on a page that a dialog has stopped.
    page.removeAllListeners("request");

    this.#current = new AbortController();
    return this.#controller.perform(command, this.#current.signal);
  }

  cancel(): void {
    this.#current?.abort();
  }
}

export default function initPage({ page }: { page: Page }): void {
  const context: BrowserContext & { talaria?: Remote } = page.context();
  context.talaria ??= new Remote(context);

  // The server would refuse every call while it believes a dialog to be open, and would log pages without limit.
  for (const event of ["dialog", "filechooser", "console", "pageerror", "download"]) page.removeAllListeners(event);

  // It asks every tab for its title before it answers a call, and a tab that is stuck would never say.
  page.title = () => Promise.resolve("");
}
