import { UrlGuard } from "../backends/http/url_guard.ts";
import type { Messengers } from "../backends/messaging/messengers.ts";
import type { ToolGateway } from "../backends/tool_gateway/gateway.ts";
import type { Agent } from "../runtime/apps/agent/agent.ts";
import type { OpenModel } from "../runtime/apps/agent/model.ts";
import type { Batches } from "../runtime/apps/batch/batches.ts";
import type { ChatStore } from "../runtime/apps/chat/chat_store.ts";
import type { Kernel } from "../runtime/kernel.ts";
import { Lazy } from "../runtime/lib/async.ts";
import type { JudgeSearch } from "../runtime/policy/judge_search.ts";
import type { Policy } from "../runtime/policy/policy.ts";
import type { PromptHandler } from "../runtime/tool/prompt.ts";
import type { Scope } from "../runtime/tool/scope.ts";
import { stdinTool } from "../runtime/runs/stdin.ts";
import { describeTool } from "../runtime/tool/stubs/describe_tool.ts";
import type { Tool } from "../runtime/tool/tool.ts";
import { browserTools } from "./browser/mod.ts";
import { codeExecutionTools } from "./code_execution/mod.ts";
import { cronjobTools } from "./cronjob/mod.ts";
import { CallHistory, debuggingTools } from "./debugging/mod.ts";
import { delegationTools } from "./delegation/mod.ts";
import { discordAdminTools, discordTools } from "./discord/mod.ts";
import { discoveryTools } from "./discovery/mod.ts";
import { fileAccessTool } from "./file/access_tool.ts";
import { fileTools } from "./file/mod.ts";
import { homeAssistantTools } from "./homeassistant/mod.ts";
import { imageGenTools } from "./image_gen/mod.ts";
import { kanbanTools } from "./kanban/mod.ts";
import { memoryTools } from "./memory/mod.ts";
import { messagingTools } from "./messaging/mod.ts";
import { moaTools } from "./moa/mod.ts";
import type { ToolsetName } from "./presets.ts";
import { rlTools } from "./rl/mod.ts";
import { searchTools } from "./search/mod.ts";
import { sessionSearchTools } from "./session_search/mod.ts";
import type { Settings } from "./setup/settings.ts";
import { skillsTools } from "./skills/mod.ts";
import { slackTools } from "./slack/mod.ts";
import { spotifyTools } from "./spotify/mod.ts";
import * as standalone from "./standalone.ts";
import { commandCheckTool, terminalTools } from "./terminal/mod.ts";
import { todoTools } from "./todo/mod.ts";
import { ttsTools } from "./tts/mod.ts";
import { visionTools } from "./vision/mod.ts";
import { webTools } from "./web/mod.ts";

/**
 * Scripts and the agent depend on these toolsets. A user's tool replaces any other built-in tool of the same name, so
 * that adding a built-in tool breaks nobody's program.
 */
const CORE = ["file", "terminal", "code_execution", "discovery"];

interface Deps extends Pick<Settings, "config" | "env" | "home" | "notify"> {
  /** Disposed of when the runtime closes, while its machines can still be reached. */
  closing: AsyncDisposableStack;
  kernel: Kernel;
  agent: Agent;
  chats: ChatStore;
  policy: Policy;
  judgeSearch: JudgeSearch;
  onPrompt: PromptHandler;
  openModel: OpenModel;
  gateway: ToolGateway;
  messengers: Messengers;
  batches(): Promise<Batches>;
  permissions(scope: Scope): Record<string, string[]>;
}

export function registerBuiltins(deps: Deps): void {
  const { config, env, home, notify, closing, kernel, policy, onPrompt, batches, permissions } = deps;
  const { agent, chats, openModel, gateway, messengers, judgeSearch } = deps;
  const { registry, secrets, envFiles, store, runner, dispatcher, reaper } = kernel;

  const history = new CallHistory(secrets);
  dispatcher.observers.add(history.observe);

  const guard = new UrlGuard(config.security);
  const extractor = closing.use(
    new Lazy(async () => new (await import("../backends/extract/extractor.ts")).Extractor(config.web.timeout, notify)),
  );
  const vision = { config, openModel };

  const toolsets: Partial<Record<ToolsetName, Tool[]>> = {
    file: fileTools({ secrets, envFiles, judgeSearch }),
    terminal: terminalTools({ config: config.terminal, home, env, secrets, notify, closing }, policy.temporary),
    // Only models call this tool, and they must not see secrets.
    code_execution: codeExecutionTools({
      intent: (script, scope) => runner.intentOf(script, scope.principal),
      execute: async (script, { scope, signal }) =>
        secrets.mask(await runner.execute(script, { principal: scope.principal, scope, signal, isAdmitted: true })),
      packages: config.sandbox.python.packages,
      autoInstall: config.sandbox.auto_install,
      isBuiltIn: (tool): boolean => Object.hasOwn(toolsets, registry.tools.get(tool)?.toolset ?? ""),
    }),
    web: [
      ...searchTools({ config: config.web, env, gateway, secrets }),
      ...webTools({ config: config.web, guard, extractor }),
    ],
    browser: browserTools({
      config: config.browser,
      home,
      env,
      gateway,
      guard,
      reaper,
      extractor,
      vision,
      closing,
      notify,
    }),
    vision: visionTools({ config, openModel, env, guard, secrets }),
    image_gen: imageGenTools({ config: config.image_gen, env, gateway, guard, notify }),
    tts: ttsTools({ config: config.tts, home, env, gateway, guard, reaper, notify }),
    skills: skillsTools({ home, ...config.skills }),
    todo: todoTools(),
    memory: memoryTools({ home, config: config.memory }),
    session_search: sessionSearchTools({ store, chats }),
    ...Object.fromEntries(Object.entries(standalone).map(([name, tools]) => [name, tools()])),
    delegation: delegationTools({ config: config.delegation, kernel, agent, openModel, onPrompt }),
    moa: moaTools({ config: config.moa, openModel, secrets }),
    rl: rlTools({ config: config.rl, home, notify, kernel, batches }),
    cronjob: cronjobTools({
      config: { ...config.cron, timezone: config.cron.timezone || config.timezone },
      agentConfig: config.agent,
      kernel,
      agent,
      messengers,
      openModel,
      onPrompt,
      home,
      store,
      notify,
    }),
    messaging: messagingTools({ messengers, secrets }),
    discord: discordTools({ env }),
    discord_admin: discordAdminTools({ env }),
    slack: slackTools({ env }),
    spotify: spotifyTools({ home, env, secrets }),
    homeassistant: homeAssistantTools({ env, notify }),
    kanban: kanbanTools({ kernel, env }),
    discovery: discoveryTools(registry),
    debugging: debuggingTools({ history, permissions, rules: () => secrets.mask(policy.rules) }),
  };

  for (const [name, tools] of Object.entries(toolsets)) {
    registry.add(name, tools, { replaceable: !CORE.includes(name) });
  }
  registry.addGroup("search", ["web_search"]);
  registry.onlyByName.add("kanban");
  for (const tool of [fileAccessTool(), commandCheckTool(), describeTool(registry.sources), stdinTool()]) {
    registry.internalTools.set(tool.name, tool);
  }
}
