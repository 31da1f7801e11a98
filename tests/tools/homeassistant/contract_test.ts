import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { dotenv } from "../../support/stand_in.ts";
import { mockHome, TOKEN, WHEN } from "./mock_home.ts";

const open = (variables, toolsets = ["homeassistant"]) => testRuntime({ toolsets, homeFiles: dotenv(variables) });
const TURN_ON = { domain: "light", service: "turn_on", entity_id: "light.ceiling" };
const CALLS = [
  ["ha_list_entities", {}],
  ["ha_get_state", { entity_id: "light.ceiling" }],
  ["ha_list_services", {}],
  ["ha_call_service", TURN_ON],
  ["ha_call_service", { domain: "notify", service: "notify" }],
];

Deno.test("the Home Assistant tools", async (test) => {
  await using home = mockHome();
  await using t = await open({ HASS_URL: `${home.url}/`, HASS_TOKEN: TOKEN });

  const result = async (name, args) => (await t.call(name, args)).result;
  const ids = async (args) => (await result("ha_list_entities", args)).entities.map(({ entity_id }) => entity_id);
  const call = (name, rest) => {
    const [domain, service] = name.split(".");
    return result("ha_call_service", { domain, service, ...rest });
  };
  const posts = () => home.requests.filter(({ method }) => method === "POST");
  const step = (name, body) =>
    test.step(name, () => {
      home.requests.length = 0;
      home.override = undefined;
      return body();
    });

  await step("list entities by domain and by area, whether their own or their device's", async () => {
    assert.deepEqual(await result("ha_list_entities", { domain: "Sensor" }), {
      count: 1,
      entities: [{ entity_id: "sensor.load", state: "off", friendly_name: "" }],
    });
    for (const area of ["living room", "LIVING_ROOM", "lounge", "客厅"]) {
      assert.deepEqual(await ids({ area }), ["light.ceiling", "sensor.load"]);
    }
    assert.deepEqual(await ids({ area: "Cellar", domain: "light" }), ["light.strip"]);

    await assert.rejects(ids({ area: "{{ areas() }}" }), { code: "not_found", message: /Living Room/ });
    assert.deepEqual(posts(), []);
  });

  await step("get a state, and never take an id for a path", async () => {
    for (const entity_id of ["../config", "light.a/../../config", "light.a?b", "light"]) {
      await assert.rejects(result("ha_get_state", { entity_id }), { code: "invalid_arguments" });
    }
    assert.deepEqual(home.requests, []);

    assert.deepEqual(await result("ha_get_state", { entity_id: "light.ceiling" }), {
      entity_id: "light.ceiling",
      state: "off",
      attributes: { friendly_name: "Ceiling" },
      last_changed: WHEN,
      last_updated: WHEN,
    });
    await assert.rejects(result("ha_get_state", { entity_id: "light.no" }), { code: "not_found", message: /ha_list/ });
  });

  await step("list services", async () => {
    const fields = { brightness: "From 0 to 255.", flash: "required, select, such as long" };
    const light = { domain: "light", services: { turn_on: { description: "Turns lights on.", fields } } };

    assert.deepEqual(await result("ha_list_services", { domain: "light" }), { count: 1, domains: [light] });
    assert.equal((await result("ha_list_services")).domains[1].refused, true);
  });

  await step("call a service with data as an object or as JSON", async () => {
    for (const data of [{ brightness: 9, entity_id: "light.strip" }, '{"brightness": 9}']) {
      assert.deepEqual(await result("ha_call_service", { ...TURN_ON, data }), {
        success: true,
        service: "light.turn_on",
        affected_entities: [{ entity_id: "light.ceiling", state: "on" }],
      });

      const { path, json } = posts().at(-1);
      assert.deepEqual([path, json], ["/api/services/light/turn_on", { brightness: 9, entity_id: "light.ceiling" }]);
    }

    await call("notify.phone", { data: '{"chat": 12345678901234567890}' });
    assert.equal(posts().at(-1).text, '{"chat":12345678901234567890}');

    await call("notify.phone", { data: { message: TOKEN } });
    assert.deepEqual(posts().at(-1).json, { message: "[secret HASS_TOKEN]" });

    await assert.rejects(call("light.turn_on", { entity_id: "../x" }), { message: /entity_id: Give ids/ });
    for (const data of ["{", "[1]", '"on"']) {
      await assert.rejects(call("light.turn_on", { data }), { code: "invalid_arguments", message: /^data / });
    }
  });

  await step("ask for the answer of a service that has one", async () => {
    home.override = ({ query }) =>
      "return_response" in query
        ? { changed_states: [], service_response: { rain: true } }
        : Response.json({ message: "Add ?return_response to query parameters." }, { status: 400 });

    assert.deepEqual((await call("weather.get_forecasts")).response, { rain: true });
  });

  await step("tell a missing service from data that does not fit", async () => {
    home.override = ({ method }) => method === "POST" ? new Response("400: Bad Request", { status: 400 }) : undefined;

    await assert.rejects(call("light.turnon"), { code: "not_found", message: /nearest are: light.turn_on/ });
    await assert.rejects(call("light.turn_on"), { code: "invalid_arguments", message: /are: brightness, flash\.$/ });
  });

  await step("refuse what runs code, in any spelling, and templates", async () => {
    for (const domain of ["shell_command", "command_line", "python_script", "pyscript", "hassio", "rest_command"]) {
      for (const spelling of [domain, ` ${domain.toUpperCase()}\n`]) {
        await assert.rejects(call(`${spelling}.run`), { code: "denied" });
      }
      await assert.rejects(call("homeassistant.turn_on", { entity_id: `light.a, ${domain}.a` }), { code: "denied" });
    }
    await assert.rejects(call("androidtv.adb_command"), { code: "denied" });
    await assert.rejects(call("notify.phone", { data: { data: ["{{ states }}"] } }), { code: "denied" });

    for (const name of ["../shell_command/x", "shell%5Fcommand", "ｓhell_command", "light/../hassio", ".."]) {
      await assert.rejects(result("ha_call_service", { domain: name, service: "a" }), { code: "invalid_arguments" });
      await assert.rejects(result("ha_call_service", { domain: "a", service: name }), { code: "invalid_arguments" });
    }
    assert.deepEqual(home.requests, []);
  });

  await step("refuse an entity that runs code, however it is reached", async () => {
    const targets = [
      ...["SWITCH.Shell", "light.a,switch.shell", ["switch.both"], "all", "group.outer", "0a1b"]
        .map((entity_id) => ({ entity_id })),
      { area_id: "cellar" },
      { device_id: ["box"] },
      { floor_id: "below" },
      { label_id: "damp" },
      { label_id: 2024 },
    ];
    const refused = { code: "denied", message: /belongs to command_line/ };

    for (const data of targets) {
      await assert.rejects(call("switch.turn_on", { data }), refused);
      await assert.rejects(call("homeassistant.toggle", { data }), refused);
    }
    await assert.rejects(call("fan.turn_on", { entity_id: "fan.disguised" }), refused);
    await assert.rejects(call("scene.turn_on", { entity_id: "scene.evening" }), refused);
    await assert.rejects(call("scene.apply", { data: { entities: { "switch.shell": "on" } } }), refused);
    await assert.rejects(call("homeassistant.update_entity", { entity_id: "sensor.load" }), refused);
    assert.deepEqual(posts(), []);
  });

  await step("allow a call that does not reach such an entity", async () => {
    await call("light.turn_on", { data: { area_id: "cellar" } });
    await call("light.turn_off", { entity_id: "all" });
    await call("light.turn_off", { entity_id: "group.outer" });
    await call("homeassistant.turn_off", { data: { area_id: "lounge" } });
    await call("notify.phone", { data: { message: "switch.shell and hassio.update are off" } });

    assert.equal(posts().length, 5);
  });

  await step("go by names where there is no WebSocket, and say so", async () => {
    home.override = ({ path }) => path === "/api/websocket" ? new Response(null, { status: 404 }) : undefined;

    const { entities, note } = await result("ha_list_entities", { area: "living room" });
    assert.deepEqual(entities.map(({ entity_id }) => entity_id), ["light.porch"]);
    assert.match(note, /in their names/);

    assert.equal((await result("ha_call_service", TURN_ON)).success, true);
    assert.match(t.notices.at(-1).message, /no WebSocket/);
  });

  await step("call nothing if the WebSocket fails", async () => {
    home.override = ({ request }) => {
      const { socket, response } = Deno.upgradeWebSocket(request);
      socket.onopen = () => socket.close();
      return response;
    };

    await assert.rejects(result("ha_call_service", TURN_ON), { code: "failed", message: /closed the connection/ });
    assert.deepEqual(posts(), []);
  });

  await step("stop waiting for a silent WebSocket when cancelled", async () => {
    const stop = new AbortController();
    home.override = ({ request }) => {
      const { socket, response } = Deno.upgradeWebSocket(request);
      socket.onopen = () => stop.abort();
      return response;
    };

    await assert.rejects(t.call("ha_call_service", TURN_ON, { signal: stop.signal }));
    assert.deepEqual(posts(), []);
  });

  await step("wait out a short 429, and report a long one", async () => {
    const busy = (seconds) => new Response(null, { status: 429, headers: { "retry-after": seconds } });

    home.override = () => home.requests.length === 1 ? busy("0") : undefined;
    assert.deepEqual(await ids({ domain: "sensor" }), ["sensor.load"]);

    home.override = () => busy("60");
    for (const [name, args] of CALLS) await assert.rejects(t.call(name, args), { code: "limit_exceeded" });
  });

  await step("take an empty list, and report a malformed answer", async () => {
    home.override = () => [];
    assert.deepEqual(await result("ha_list_entities"), { count: 0, entities: [] });

    home.override = () => new Response("<html>");
    for (const [name, args] of CALLS) await assert.rejects(t.call(name, args), { message: /not as documented/ });
  });

  await step("report a bad token without showing it", async () => {
    await using other = await open({ HASS_URL: home.url, HASS_TOKEN: "wrong-token" });

    for (const [name, args] of CALLS) {
      await assert.rejects(other.call(name, args), { code: "unavailable", message: /^(?!.*wrong-token).*HASS_TOKEN/ });
    }
  });

  await step("only read under safe", async () => {
    await using other = await open({ HASS_URL: home.url, HASS_TOKEN: TOKEN }, ["homeassistant", "safe"]);
    assert.deepEqual(other.runtime.listTools().map(({ name }) => name), CALLS.slice(0, 3).map(([name]) => name));
  });
});

Deno.test("without an address, the Home Assistant tools say what to set", async () => {
  await using t = await open({ HASS_URL: "", HASS_TOKEN: TOKEN });
  await assert.rejects(t.call("ha_list_entities"), { code: "unavailable", message: /HASS_URL/ });
});
