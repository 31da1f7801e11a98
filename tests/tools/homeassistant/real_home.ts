import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";

const configuration = (port) => `
homeassistant: { name: Test, latitude: 0, longitude: 0, elevation: 0, time_zone: UTC, country: GB }
http: { server_host: 127.0.0.1, server_port: ${port} }
api:
websocket_api:
config:
input_boolean: { kettle: { name: Kettle }, lamp: { name: Kitchen lamp }, fan: { name: Fan } }
input_number: { volume: { min: 0, max: 10 } }
schedule: { work: { name: Work, monday: [{ from: "09:00:00", to: "17:00:00" }] } }
shell_command: { mark: touch ran }
command_line:
  - switch: { name: Plain, unique_id: plain, command_on: touch ran }
group:
  inner: { entities: [switch.plain, input_boolean.fan] }
  outer: { entities: [group.inner] }
scene:
  - { name: Evening, entities: { switch.plain: "on" } }
`;

/** `hass` always sets these up. An integration of the same name in the config folder takes the place of each. */
const LEFT_OUT = ["frontend", "analytics", "backup", "hardware", "person"];

/** A real Home Assistant that can reach nothing but loopback, and the tokens of an administrator and a plain user. */
export async function startRealHome(program) {
  await using stack = new AsyncDisposableStack();
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;

  const files = { "configuration.yaml": configuration(port) };
  for (const domain of LEFT_OUT) {
    files[`custom_components/${domain}/manifest.json`] = JSON.stringify({ domain, name: domain, version: "1.0.0" });
    files[`custom_components/${domain}/__init__.py`] = await source(domain === "frontend" ? "make_users" : "left_out");
  }
  const folder = stack.use(await scratchFolder(files)).path;

  const child = new Deno.Command(program, {
    args: ["--config", folder, "--skip-pip"],
    cwd: folder,
    clearEnv: true,
    env: { PATH: "/usr/bin:/bin", PYTHONPATH: dirname(pathOf("sitecustomize")), PYTHONDONTWRITEBYTECODE: "1" },
    stdout: "null",
    stderr: "null",
  }).spawn();

  let hasEnded = false;
  const ended = child.status.then(() => hasEnded = true);
  stack.defer(async () => {
    if (!hasEnded) child.kill("SIGKILL");
    await ended;
  });

  const read = (name) => Deno.readTextFile(join(folder, name)).catch(() => "");
  const giveUpAt = Date.now() + 120_000;
  while (!await read("tokens.json")) {
    if (hasEnded || Date.now() > giveUpAt) throw new Error(`hass did not start.\n${await read("home-assistant.log")}`);
    await sleep(200);
  }

  const tokens = JSON.parse(await read("tokens.json"));
  const owned = stack.move();
  return { url, folder, tokens, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

const pathOf = (name) => join(import.meta.dirname, "python", `${name}.py`);
const source = (name) => Deno.readTextFile(pathOf(name));
