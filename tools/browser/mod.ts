import type { BrowserDeps } from "../../backends/browser/browsers.ts";
import { browserChooser } from "../../backends/browser/choose_browser.ts";
import { Lazy } from "../../runtime/lib/async.ts";
import { isOperator } from "../../runtime/tool/owner_data.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import { type VisionDeps, visionUnavailableReason } from "../vision/config.ts";
import type { WebDeps } from "../web/mod.ts";
import type { Browse } from "./browse.ts";
import { developerTools } from "./developer_tools.ts";
import { inputTools } from "./input_tools.ts";
import { navigationTools } from "./navigation_tools.ts";
import { screenshotTools } from "./screenshot_tools.ts";

interface Deps extends BrowserDeps, Pick<WebDeps, "extractor"> {
  home: string;
  vision: VisionDeps;
  closing: AsyncDisposableStack;
}

export function browserTools(given: Deps): Tool[] {
  const guard = given.guard.alsoAllowing(given.config.allow_private_urls);
  const deps = { ...given, guard };
  const { home, vision, closing } = deps;
  const choose = browserChooser(deps);

  const browsers = closing.use(
    new Lazy(async () => new (await import("../../backends/browser/browsers.ts")).Browsers(deps, choose)),
  );

  const browse: Browse = async ({ scope, signal }, work) => {
    scope.outsideState = "a browser";
    const open = async () => (await browsers.get()).newSession({ sharesLogins: isOperator(scope.principal) });
    const session = scope.resource(browsers, () => new Lazy(open));
    const canAnswer = scope.enabled.tools.has("browser_dialog");

    return await (await session.get()).withLease(
      { signal, canAnswer, isWaiting: () => scope.waitingCalls > 0 },
      async (lease) => Object.assign({ success: true }, await work(lease), lease.pageState),
    );
  };

  function unavailableReason({ name }: Tool): string | undefined {
    const choice = choose();
    if ("unavailable" in choice) return choice.unavailable;

    const visionProblem = name === "browser_vision" ? visionUnavailableReason(vision) : undefined;
    return visionProblem && `Of the browser tools, only browser_vision is off. ${visionProblem}`;
  }

  function isUsersBrowser(): boolean {
    const choice = choose();
    return "backend" in choice && choice.backend === "cdp";
  }

  return [
    ...navigationTools(browse, deps),
    ...inputTools(browse),
    ...screenshotTools(browse, { home, vision }),
    ...developerTools(browse, { guard, isUsersBrowser }),
  ].map((tool) => ({
    ...tool,
    get unavailable() {
      return unavailableReason(tool);
    },
  }));
}
