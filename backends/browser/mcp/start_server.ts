import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { MANIFEST, OWN_DENO_FLAGS } from "../../../runtime/process/own_deno_flags.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { mcpConfig } from "../../mcp/config.ts";
import { McpConnection } from "../../mcp/mcp_connection.ts";
import { CONTEXT_OPTIONS } from "../connect_playwright.ts";
import type { GuardProxy } from "../local/guard_proxy.ts";
import { type LaunchDeps, prepareLaunch } from "../local/prepare_launch.ts";

const INIT_PAGE = fileURLToPath(import.meta.resolve("./init_page.ts"));

export type ServerDeps = LaunchDeps & { reaper: Reaper };

/** Starts the pinned version of Playwright MCP, which writes only in `folder`. Its browser starts at the first call. */
export async function startServer(
  deps: ServerDeps,
  { folder, proxy }: { folder: string; proxy: GuardProxy },
  signal: AbortSignal,
): Promise<McpConnection> {
  const launch = await prepareLaunch(deps, folder);
  const settings = {
    browser: {
      browserName: "chromium",
      isolated: true,
      launchOptions: { ...launch, executablePath: deps.program, headless: true, ignoreDefaultArgs: true },
      contextOptions: { ...CONTEXT_OPTIONS, proxy: proxy.settings },
      initPage: [INIT_PAGE],
    },
    webmcp: false,
    ignoreRoots: true,
    codegen: "none",
    snapshot: { mode: "none" },
    timeouts: { settle: 0, idle: 0 },
  };

  const settingsFile = join(folder, "settings.json");
  await Deno.writeTextFile(settingsFile, JSON.stringify(settings));

  const { imports, version } = JSON.parse(await Deno.readTextFile(MANIFEST));
  const config = mcpConfig.shape.mcp_servers.unwrap().valueType.parse({
    command: Deno.execPath(),
    args: ["run", ...OWN_DENO_FLAGS, imports["@playwright/mcp"], "--config", settingsFile],
    env: { TMPDIR: folder, DENO_NO_UPDATE_CHECK: "1" },
  });

  try {
    return await McpConnection.open({ ...deps, config, version, workspace: folder, marks: {}, onTools() {} }, signal);
  } catch (error) {
    signal.throwIfAborted();
    throw new ToolError("unavailable", `Playwright MCP did not start: ${messageOf(error)}`);
  }
}
