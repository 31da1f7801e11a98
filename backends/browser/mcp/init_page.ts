/** Playwright MCP loads this in its own process, through its `initPage` setting, and calls it for each new tab. */

import type { BrowserContext, Page } from "playwright-core";
import { type Command, type CommandResult, PageController } from "../page/page_controller.ts";

/** The object that code run by the server finds at `page.context().talaria`. */
class RemoteController {
  readonly #controller: PageController;
  #current?: AbortController;

  constructor(context: BrowserContext) {
    this.#controller = new PageController(context);
  }

  perform(page: Page, command: Command): Promise<CommandResult> {
    // The server would delay its response until the page's requests end, even on a page that a dialog has blocked.
    page.removeAllListeners("request");

    this.#current = new AbortController();
    return this.#controller.perform(command, this.#current.signal);
  }

  cancel(): void {
    this.#current?.abort();
  }
}

export default function initPage({ page }: { page: Page }): void {
  const context: BrowserContext & { talaria?: RemoteController } = page.context();
  context.talaria ??= new RemoteController(context);

  // The server would refuse every call while it believes a dialog to be open, and would log pages without limit.
  for (const event of ["dialog", "filechooser", "console", "pageerror", "download"]) page.removeAllListeners(event);

  // The server asks every tab for its title before it responds, and a stuck tab would never answer.
  page.title = () => Promise.resolve("");
}
