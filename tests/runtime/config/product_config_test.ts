import assert from "node:assert/strict";
import { loadConfig } from "../../../runtime/config/load_config.ts";
import { configSchema } from "../../../tools/config_schema.ts";
import { testRuntime } from "../../support/runtime.ts";
import { sampleHome } from "./sample_home.ts";

const HERMES_CONFIG = `model:
  default: vendor/model
providers: {}
fallback_providers: []
toolsets:
- hermes-cli
max_concurrent_sessions: null
agent:
  max_turns: 90
  disabled_toolsets: []
terminal:
  backend: local
  cwd: .
  timeout: 60
  docker_env: {}
  container_persistent: true
display:
  personality: ''
approvals:
  mode: off
command_allowlist:
- recursive delete
code_execution:
  mode: project
  max_tool_calls: 50
platform_toolsets:
  cli: [hermes-cli]
compression:
  enabled: true
tts:
  provider: edge
stt:
  enabled: true
privacy:
  redact_pii: false
logging:
  level: INFO
_config_version: 23
`;

Deno.test("every YAML block of the specification loads without a warning", async () => {
  const blocks = (await Deno.readTextFile(new URL("specification.yaml", import.meta.url))).split("\n---\n");
  const backends = [];

  for (const block of blocks) {
    using sample = sampleHome(block);
    const { config, warnings } = await loadConfig(configSchema, { home: sample.home });
    assert.deepEqual(warnings, []);
    backends.push(config.terminal.backend);
  }
  assert.equal(backends.join(" "), "local docker ssh daytona modal singularity local docker daytona local");
});

Deno.test("a config as Hermes writes it loads, with few warnings", async () => {
  using sample = sampleHome(HERMES_CONFIG);
  const { config, warnings } = await loadConfig(configSchema, { home: sample.home });

  assert.deepEqual([config.terminal.timeout, config.code_execution.max_tool_calls], [60, 50]);
  assert.deepEqual(config.toolsets, ["hermes-cli"]);
  assert.ok(warnings.length <= 2, warnings.join("\n"));
});

Deno.test("a backend that only Hermes' variable names is an error, rather than the local one", async () => {
  await assert.rejects(testRuntime({ homeFiles: { ".env": "TERMINAL_ENV=docker" } }), {
    name: "ConfigError",
    message: /TERMINAL_ENV is not read, so commands would run on the local backend/,
  });

  await using agreed = await testRuntime({ homeFiles: { ".env": "TERMINAL_ENV=local" } });
  assert.deepEqual(agreed.notices, []);
});
