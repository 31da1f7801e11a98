import assert from "node:assert/strict";
import { testCli } from "../../support/cli.ts";
import { testRuntime } from "../../support/runtime.ts";

const PLUGIN = { "plugins/notes/mod.ts": "throw new Error('loaded');" };
const open = (yaml, options) => testRuntime({ homeFiles: { "config.yaml": yaml, ...PLUGIN }, ...options });
const openBare = (yaml, options) => testRuntime({ homeFiles: { "config.yaml": yaml }, ...options });
const server = (more) => `mcp_servers: {github: {command: absent, ${more}}}`;

const MISTAKES = [
  ["terminal: {backnd: docker}", /terminal.backnd: .* terminal.backend/],
  ["termnal: {backend: docker}", /termnal: .* is terminal/],
  ["Terminal: {Backend: docker}", /Terminal: /],
  ["terminal.backend: docker", /terminal.backend: Unknown key/],
  ["backend: docker", /Did you mean .*terminal.backend/],
  ["terminal: {type: docker}", /terminal.type: /],
  ["terminal: {network: false}", /terminal.network: /],
  ["terminal: {sandbox: true}", /terminal.sandbox: /],
  ["terminal: {local: {netwrok: false}}", /terminal.local/],
  ["terminal: {locl: {network: false}}", /terminal.locl: /],
  ["terminal: {docker: {net: none}}", /terminal.docker.net: /],
  ["terminal: {docker: {cap_drop: [AL]}}", /cap_drop\[0\]: Expected a capability/],
  ["terminal: {docker_netwrk: false}", /terminal.docker_network/],
  ["approvals: {denny: ['rm *']}", /approvals.denny: .* approvals.deny/],
  ["approvals: {always_deny: [rm]}", /Did you mean approval.always_deny/],
  ["aprovals: {deny: ['rm *']}", /aprovals: /],
  ["security: {website_blocklst: {domains: [a.test]}}", /security.website_blocklist/],
  ["security: {website_blocklist: {sites: [a.test]}}", /website_blocklist.sites: /],
  ["securty: {website_blocklist: {domains: [a.test]}}", /securty: /],
  ["website_blocklist: {domains: [a.test]}", /Did you mean security.website_blocklist/],
  ["web: {blocked_domains: [a.test]}", /web.blocked_domains: /],
  ["code_execution: {max_tool_call: 5}", /code_execution.max_tool_calls/],
  ["memory: {memory_enabeld: false}", /memory.memory_enabled/],
  ["server: {tokns: {}}", /server.tokens/],
  ["toolset: [safe]", /toolset: .* is toolsets/],
  ["tools: [safe]", /tools: Unknown key/],
  ["disabled_toolsets: [terminal]", /Did you mean agent.disabled_toolsets/],
  ["agent: {disabled_tools: [terminal]}", /agent.disabled_tools: /],
  ["agnet: {disabled_toolsets: [terminal]}", /agnet: /],
  ["toolsets: {cli: [safe]}", /:1: toolsets.cli: .* hermes-cli\?/],
  ["toolsets: {hermes_cli: [safe]}", /hermes-cli\?/],
  ["toolsets: {hermse-cli: [safe]}", /hermes-cli\?/],
  ["toolsets: {hermes-telegarm: [safe]}", /hermes-telegram\?/],
  ["toolsets: {disabled: [terminal]}", /agent.disabled_toolsets/],
  ["platform_toolsets: {hermes-cli: [safe]}", /Did you mean cli\?/],
  ["platform_toolsets: {clii: [safe]}", /Did you mean cli\?/],
  ["toolsets: [file, terminal, saef]", /"saef".*: safe/],
  ["toolsets: [file, read-only]", /"read-only"/],
  ["toolsets: [all, -terminal]", /"-terminal"/],
  ["toolsets: {hermes-telegram: [file, Safe]}", /toolsets.hermes-telegram: .*"Safe"/],
  ["toolsets: [file, no-mcp]", /: no_mcp/],
  ["agent: {disabled_toolsets: [termnal]}", /agent.disabled_toolsets: .*: terminal/],
  ["agent: {disabled_toolsets: [shell]}", /"shell"/],
  [`${server("")}\ntoolsets: [file, githbu]`, /: github/],
  [`${server("")}\nagent: {disabled_toolsets: [mcp_githbu_delete]}`, /"mcp_githbu_delete"/],
  [server("enabeld: false"), /github.enabled/],
  [server("exclude: [delete]"), /github.exclude: /],
  [server("blockedTools: [delete]"), /github.blockedTools: /],
  [server("tools: {exlude: [delete]}"), /github.tools.exclude/],
  ["mcp_servers: {github: {command: absent}, githbu: {enabled: false}}", /githbu: .* github\?/],
];

Deno.test("a restriction that is misspelt or misplaced is an error", async ({ step }) => {
  for (const [yaml, message] of MISTAKES) {
    await step(yaml, () => assert.rejects(openBare(yaml), { name: "ConfigError", message }));
  }
});

Deno.test("a misspelt option of the library is an error", async () => {
  await assert.rejects(testRuntime({ toolset: ["safe"] }), { name: "ConfigError", message: /mean toolsets\?/ });
  await assert.rejects(testRuntime({ approval: {} }), { name: "ConfigError", message: /the config option/ });
});

Deno.test("keys and names that only Hermes or a desktop client knows still load", async () => {
  await using t = await openBare(`
agent: {disabled_toolsets: [video, computer_use, mcp-elsewhere], tool_use_enforcement: auto, gateway_timeout: 1800}
terminal: {modal_mode: auto, persistent_shell: true, shell_init_files: [], sudo_password: "", sandbox_dir: /x}
approvals: {cron_mode: deny, unattended_mode: deny, denial_breaker_threshold: 3, mcp_reload_confirm: true}
security: {redact_secrets: true, tirith_enabled: true, allow_lazy_installs: true, approval: {transport: builtin}}
browser: {record_sessions: false, restrict_evaluate: false, allow_unsafe_evaluate: false}
web: {extract_backend: ""}
code_execution: {mode: project}
delegation: {default_toolsets: [terminal], max_async_children: 3}
plugins: {enabled: [disk-cleanup], disabled: [other], hook_callback_timeout: 30}
network: {force_ipv4: false}
tools: {tool_search: {enabled: auto}}
secrets: {bitwarden: {enabled: false}}
known_plugin_toolsets: {cli: [spotify]}
mcp_servers: {github: {command: absent, auth: oauth, sampling: {}, autoApprove: [], supports_parallel_tool_calls: true}}
toolsets: {ci: [todo], review: [file, safe]}
platform_toolsets:
  cli: [todo, video, stt, some_plugin, no_mcp]
  whatsapp: [hermes-whatsapp]
  api_server: [hermes-api-server]
  feishu: [feishu_doc]
`);
  assert.deepEqual(t.runtime.listTools().map(({ name }) => name), ["todo"]);
  assert.match(t.notices.map(({ message }) => message).join("\n"), /platform_toolsets.cli: .*"some_plugin"/);
});

Deno.test("a list that names only a server that is off does not get the other servers", async () => {
  await using t = await openBare(`
mcp_servers: {github: {command: absent, enabled: false}, other: {command: absent}}
toolsets: [todo, github]`);
  assert.deepEqual(t.runtime.listToolsets().filter(({ pending }) => pending), []);
});

Deno.test("a plugin that the config leaves out is not loaded", async () => {
  for (const [plugins, loads] of [["{}", true], ["{disabled: [notes]}", false], ["{enabled: []}", false]]) {
    await using t = await open(`plugins: ${plugins}\ntoolsets: [notes]`);
    assert.equal(t.notices.length, loads ? 1 : 0, plugins);
  }
  await assert.rejects(open("plugins: {disabled: [note]}"), { name: "ConfigError", message: /Did you mean notes/ });
});

Deno.test("config set saves no misspelt restriction, and can correct one", async () => {
  await using cli = await testCli({ config: "agent: {disabled_toolsets: [termnal]}\n" });
  const before = await cli.readConfig();

  const mistakes = [
    ["toolsets.cli", "[safe]", /hermes-cli/],
    ["toolsets.hermes-cli", "[file, saef]", /"saef".*: safe/],
    ["agent.disabled_toolsets", "[write_fiel]", /: write_file/],
    ["approvals.denny", "[x]", /approvals.deny/],
    ["server.tokens.bot", "{token: made-up, toolsets: [saef]}", /bot.toolsets: .*"saef"/],
    ["server.tokens.bot", "{token: made-up, preset: hermes-wecon}", /bot.preset: .*: hermes-wecom/],
  ];
  for (const [key, value, message] of mistakes) {
    const { code, stderr } = await cli.run(["config", "set", key, value]);
    assert.notEqual(code, 0, key);
    assert.match(stderr, message);
  }
  assert.equal(await cli.readConfig(), before);

  assert.equal((await cli.run(["config", "set", "agent.disabled_toolsets", "[terminal, write_file]"])).code, 0);
});
