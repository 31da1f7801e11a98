import { messageOf } from "../../../runtime/lib/errors.ts";
import { MAX_TIMER_MS } from "../../../runtime/lib/limits.ts";
import { killGroup, temporaryFolder } from "../../../runtime/process/reaper.ts";
import type { McpConnection } from "../../mcp/mcp_connection.ts";
import type { Driver } from "../driver.ts";
import { GuardProxy } from "../local/guard_proxy.ts";
import { launchFailure } from "../local/prepare_launch.ts";
import type { Report } from "../page/page_controller.ts";
import type { BrowserUrlGuard } from "../url_guard.ts";
import { type ServerDeps, startServer } from "./start_server.ts";

const BROWSER_PID = `async (page) => {
  const session = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  return processInfo.find(({ type }) => type === "browser").id;
}`;

/**
 * The `playwright-mcp` backend: a server for each scope, which starts a Chromium of its own. Commands go to
 * init_page.ts as calls of the server's tool for running code, since its other tools do not hide passwords or reach CDP.
 */
export async function openMcpDriver(
  deps: ServerDeps,
  gatekeeper: BrowserUrlGuard,
  signal: AbortSignal,
): Promise<Driver> {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await temporaryFolder("talaria-browser-")).path;
  const proxy = stack.use(new GuardProxy(gatekeeper));
  const server = stack.use(await startServer(deps, { folder, proxy }, signal));

  const pid = await runCode<number>(server, BROWSER_PID, signal).catch((error) => {
    signal.throwIfAborted();
    throw launchFailure(deps, messageOf(error));
  });

  // The server gives Chromium a process group of its own.
  stack.use(await deps.reaper.guard(pid));
  stack.defer(() => void killGroup(pid));

  const owned = stack.move();
  let hasFailed = false;

  return {
    // The server would start another browser unasked, which the reaper would not know.
    get isAlive() {
      return server.isOpen && !hasFailed && isRunning(pid);
    },

    async perform(command, signal) {
      const literal = JSON.stringify(JSON.stringify(command));
      const code = `(page) => page.context().talaria.perform(page, JSON.parse(${literal}))`;

      try {
        return await runCode<Report>(server, code, signal);
      } catch (error) {
        if (signal.aborted) runCode(server, "(page) => page.context().talaria.cancel()").catch(() => {});
        signal.throwIfAborted();

        hasFailed = true;
        const failure = { code: "failed" as const, message: messageOf(error) };
        return { failure, url: "", title: "", answered: [], pending: [] };
      }
    },

    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

async function runCode<Result>({ client }: McpConnection, code: string, signal?: AbortSignal): Promise<Result> {
  const call = { name: "browser_run_code_unsafe", arguments: { code } };
  const { content, isError } = await client.callTool(call, { signal, timeout: MAX_TIMER_MS });
  const text = content.map((part) => part.type === "text" ? part.text : "").join("\n");

  const [, json] = /^### Result\n([^\n]*)/.exec(text) ?? [];
  if (isError || json === undefined) throw new Error(text);
  return JSON.parse(json);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
