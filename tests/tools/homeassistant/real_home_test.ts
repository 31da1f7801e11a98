import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { testRuntime } from "../../support/runtime.ts";
import { dotenv } from "../../support/stand_in.ts";
import { startRealHome } from "./real_home.ts";

const HASS = Deno.env.get("TALARIA_TEST_HASS");

Deno.test("optional: the tools work with a real Home Assistant", { ignore: !HASS }, async (test) => {
  await using home = await startRealHome(HASS);
  const open = (HASS_TOKEN) =>
    testRuntime({ toolsets: ["homeassistant"], homeFiles: dotenv({ HASS_URL: home.url, HASS_TOKEN }) });

  for (const [role, token] of Object.entries(home.tokens)) {
    await using t = await open(token);
    const result = async (name, args) => (await t.call(name, args)).result;
    const call = (name, rest) => result("ha_call_service", { ...parts(name), ...rest });

    await test.step(`${role}: entities by domain and by area`, async () => {
      assert.equal((await result("ha_list_entities", { domain: "input_boolean" })).count, 3);

      const kettle = { entity_id: "input_boolean.kettle", state: "off", friendly_name: "Kettle" };
      for (const area of ["kitchen", "厨房"]) {
        assert.deepEqual(await result("ha_list_entities", { area }), { count: 1, entities: [kettle] });
      }
      await assert.rejects(result("ha_list_entities", { area: "{{ areas() }}" }), { code: "not_found" });
    });

    await test.step(`${role}: services change states, and answer`, async () => {
      const value = role === "admin" ? 3 : 4;
      const entity_id = "input_number.volume";

      assert.deepEqual(await call("input_number.set_value", { entity_id, data: `{"value": ${value}}` }), {
        success: true,
        service: "input_number.set_value",
        affected_entities: [{ entity_id, state: `${value}.0` }],
      });
      assert.equal((await result("ha_get_state", { entity_id })).state, `${value}.0`);

      const { response } = await call("schedule.get_schedule", { entity_id: "schedule.work" });
      assert.deepEqual(response["schedule.work"].monday, [{ from: "09:00:00", to: "17:00:00" }]);

      const { domains: [{ services }] } = await result("ha_list_services", { domain: "input_number" });
      assert.deepEqual(Object.keys(services.set_value.fields), ["value"]);
    });

    await test.step(`${role}: mistakes are explained`, async () => {
      await assert.rejects(result("ha_get_state", { entity_id: "light.none" }), { code: "not_found" });
      await assert.rejects(call("input_number.set_valu"), { code: "not_found", message: /input_number.set_value/ });
      await assert.rejects(call("input_number.set_value", { entity_id: "input_number.volume" }), {
        code: "invalid_arguments",
        message: /are: value\.$/,
      });
    });

    await test.step(`${role}: no command runs`, async () => {
      for (
        const [name, rest] of [
          ["Shell_Command.mark"],
          ["switch.turn_on", { entity_id: "switch.plain" }],
          ["switch.turn_on", { entity_id: "all" }],
          ["homeassistant.turn_on", { entity_id: "group.outer" }],
          ["homeassistant.toggle", { data: { area_id: "cellar" } }],
          ["scene.turn_on", { entity_id: "scene.evening" }],
          ["scene.apply", { data: { entities: { "switch.plain": "on" } } }],
        ]
      ) await assert.rejects(call(name, rest), { code: "denied" }, name);

      const { affected_entities } = await call("input_boolean.toggle", { data: { area_id: "cellar" } });
      assert.equal(affected_entities[0].entity_id, "input_boolean.fan");
      assert.equal(existsSync(join(home.folder, "ran")), false);
      assert.deepEqual(t.notices, []);
    });
  }

  await test.step("the switch that was refused does run a command", async () => {
    const response = await fetch(`${home.url}/api/services/scene/turn_on`, {
      method: "POST",
      headers: { authorization: `Bearer ${home.tokens.users}` },
      body: JSON.stringify({ entity_id: "scene.evening" }),
    });
    await response.body.cancel();
    assert.equal(existsSync(join(home.folder, "ran")), true);
  });

  await test.step("a bad token", async () => {
    await using t = await open("not-the-token");
    const refused = { code: "unavailable", message: /HASS_TOKEN/ };

    await assert.rejects(t.call("ha_list_entities"), refused);
    await assert.rejects(t.call("ha_call_service", { ...parts("switch.turn_on"), entity_id: "switch.a" }), refused);
  });
});

function parts(name) {
  const [domain, service] = name.split(".");
  return { domain, service };
}
