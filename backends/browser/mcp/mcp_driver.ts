import { join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../../deno.json" with { type: "json" };
import { killGroup, type Reaper, temporaryFolder } from "../../../runtime/reaper.ts";
import { MAX_TIMER_MS } from "../../../runtime/limits.ts";
import { messageOf, ToolError } from "../../../runtime/tool_error.ts";
import { mcpConfig } from "../../mcp/config.ts";
import { McpConnection } from "../../mcp/mcp_connection.ts";
import { CONTEXT_OPTIONS } from "../connect_playwright.ts";
import type { Driver } from "../driver.ts";
import type { Gatekeeper } from "../gatekeeper.ts";
import { GuardProxy } from "../local/guard_proxy.ts";
import { launchFailure, type LaunchNeeds, prepareLaunch } from "../local/prepare_launch.ts";
import type { Report } from "../page/pilot.ts";

const BROWSER_PID = `async (page) => {
  const session = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  return processInfo.find(({ type }) => type === "browser").id;
}`;

type Needs = LaunchNeeds & { reaper: Reaper };

/**
 * The `playwright-mcp` backend: a server for each scope, which starts a Chromium of its own. Commands go as calls of its
 * tool for running code, since its other tools cannot hide passwords, tell frames' refs apart or reach CDP.
 */
export async function openMcpDriver(needs: Needs, gatekeeper: Gatekeeper, signal: AbortSignal): Promise<Driver> {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await temporaryFolder("talaria-browser-")).path;
  const proxy = stack.use(new GuardProxy(gatekeeper));
  const server = stack.use(await startServer(needs, folder, proxy, signal));

  const pid = await runCode<number>(server, BROWSER_PID, signal).catch((error) => {
    signal.throwIfAborted();
    throw launchFailure(needs, messageOf(error));
  });

  // The server gives Chromium a process group of its own.
  stack.use(await needs.reaper.guard(pid));
  let hasFailed = false;
  stack.defer(() => void killGroup(pid));

  const owned = stack.move();
  return {
    get isAlive() {
      return server.isOpen && !hasFailed;
    },

    async perform(command, signal) {
      const call = (text: string) => `(page) => page.context().talaria.${text}`;

      try {
        return await runCode<Report>(
          server,
          call(`perform(page, JSON.parse(${JSON.stringify(JSON.stringify(command))}))`),
          signal,
        );
      } catch (error) {
        if (signal.aborted) runCode(server, call("cancel()")).catch(() => {});
        signal.throwIfAborted();

        hasFailed = true;
        return {
          failure: { code: "failed", message: messageOf(error) },
          url: "",
          title: "",
          answered: [],
          pending: [],
        };
      }
    },

    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

async function startServer(needs: Needs, folder: string, proxy: GuardProxy, signal: AbortSignal) {
  const { args, env } = await prepareLaunch(needs, folder);
  const here = (path: string) => fileURLToPath(import.meta.resolve(path));
  const settings = join(folder, "settings.json");

  await Deno.writeTextFile(
    settings,
    JSON.stringify({
      browser: {
        browserName: "chromium",
        isolated: true,
        launchOptions: {
          executablePath: needs.program,
          headless: true,
          ignoreDefaultArgs: true,
          args,
          env,
        },
        contextOptions: { ...CONTEXT_OPTIONS, proxy: proxy.settings },
        initPage: [here("./init_page.ts")],
      },
      webmcp: false,
      ignoreRoots: true,
      codegen: "none",
      snapshot: { mode: "none" },
      timeouts: { settle: 0, idle: 0 },
    }),
  );

  const config = mcpConfig.shape.mcp_servers.unwrap().valueType.parse({
    command: Deno.execPath(),
    args: [
      "run",
      "-A",
      "--quiet",
      "--config",
      here("../../../deno.json"),
      project.imports["@playwright/mcp"],
      "--config",
      settings,
    ],
    env: { TMPDIR: folder, DENO_NO_UPDATE_CHECK: "1" },
  });

  try {
    const about = { version: project.version, workspace: folder, marks: {}, onTools() {} };
    return await McpConnection.open({ ...needs, ...about, config }, signal);
  } catch (error) {
    signal.throwIfAborted();
    throw new ToolError("unavailable", `Playwright MCP did not start: ${messageOf(error)}`);
  }
}

async function runCode<Result>({ client }: McpConnection, code: string, signal?: AbortSignal): Promise<Result> {
  const call = { name: "browser_run_code_unsafe", arguments: { code } };
  const { content, isError } = await client.callTool(call, { signal, timeout: MAX_TIMER_MS });
  const text = content.map((part) => part.type === "text" ? part.text : "").join("\n");

  const [, json] = /^### Result\n([^\n]*)/.exec(text) ?? [];
  if (isError || json === undefined) throw new Error(text);
  return JSON.parse(json);
}
