import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { dotenv } from "../../support/stand_in.ts";
import { mockHome, state, TOKEN } from "./mock_home.ts";

const states = [
  state("lock.front"),
  state("cover.left", { device_class: "garage" }),
  state("cover.side_gate"),
  state("cover.door_blind", { device_class: "blind" }),
  state("cover.every", { entity_id: ["cover.left", "cover.door_blind"] }),
  state("switch.relay"),
  state("switch.kettle"),
  state("group.doors", { entity_id: ["lock.front"] }),
  state("scene.welcome", { entity_id: ["lock.front"] }),
  state("scene.tea", { entity_id: ["switch.kettle"] }),
];

const commands = {
  "config/area_registry/list": [{ area_id: "drive", name: "Drive" }, { area_id: "kitchen", name: "Kitchen" }],
  "config/device_registry/list": [],
  "config/entity_registry/list": [
    { entity_id: "cover.left", id: "0c", area_id: "drive", options: { switch_as_x: { entity_id: "switch.relay" } } },
    { entity_id: "cover.door_blind", area_id: "kitchen" },
  ],
  "entity/source": {},
};

const ASKING = [
  ["lock.unlock", { entity_id: "lock.front" }],
  [" Lock .OPEN", { area_id: "hall" }],
  ["alarm_control_panel.alarm_disarm", { entity_id: "all" }],
  ["valve.open_valve", { entity_id: "valve.gas" }],
  ["cover.open_cover", { entity_id: "cover.left" }],
  ["cover.toggle", { entity_id: "cover.side_gate" }],
  ["cover.set_cover_position", { area_id: "drive", position: 50 }],
  ["cover.open_cover", { entity_id: "0c" }],
  ["cover.open_cover", { entity_id: "all" }],
  ["cover.open_cover", { entity_id: "cover.every" }],
  ["switch.turn_on", { entity_id: "switch.relay" }],
  ["homeassistant.turn_off", { entity_id: "lock.front" }],
  ["homeassistant.toggle", { entity_id: "group.doors" }],
  ["scene.turn_on", { entity_id: "scene.welcome" }],
  ["scene.apply", { entities: { "lock.back": "unlocked" } }],
  ["script.unlock_front", {}],
  ["button.press", { entity_id: "button.front_unlatch" }],
  ["conversation.process", { text: "Let me in" }],
];

const UNASKED = [
  ["lock.lock", { entity_id: "lock.front" }],
  ["alarm_control_panel.alarm_arm_away", { entity_id: "all" }],
  ["cover.close_cover", { entity_id: "cover.left" }],
  ["cover.open_cover", { entity_id: "cover.door_blind" }],
  ["cover.open_cover", { area_id: "kitchen" }],
  ["light.turn_on", { area_id: "drive" }],
  ["switch.turn_on", { entity_id: "switch.kettle" }],
  ["scene.turn_on", { entity_id: "scene.tea" }],
  ["homeassistant.update_entity", { entity_id: "lock.front" }],
];

Deno.test("a call that may let somebody in asks first", async () => {
  await using home = mockHome({ states, commands });
  const open = (options) =>
    testRuntime({
      toolsets: ["homeassistant"],
      homeFiles: dotenv({ HASS_URL: home.url, HASS_TOKEN: TOKEN }),
      ...options,
    });
  const posts = () => home.requests.filter(({ method }) => method === "POST").length;
  const call = (t, [name, data]) => {
    const [domain, service] = name.split(".");
    return t.call("ha_call_service", { domain, service, data });
  };

  await using t = await open();
  for (const asking of ASKING) await assert.rejects(call(t, asking), { code: "denied" }, JSON.stringify(asking));
  assert.equal(posts(), 0);

  for (const unasked of UNASKED) await call(t, unasked);
  assert.equal(posts(), UNASKED.length);

  const reasons = [];
  await using attended = await open({ approve: ({ reason }) => (reasons.push(reason), "once") });
  await call(attended, ["scene.turn_on", { entity_id: "scene.welcome" }]);
  assert.deepEqual(reasons, ["scene.turn_on reaches lock.front, and so can unlock a door."]);
  assert.equal(posts(), UNASKED.length + 1);

  home.override = ({ path }) => path === "/api/websocket" ? new Response(null, { status: 404 }) : undefined;
  await assert.rejects(call(t, ["cover.open_cover", { area_id: "kitchen" }]), { code: "denied", message: /WebSocket/ });
  await assert.rejects(call(t, ["cover.open_cover", { entity_id: "cover.left" }]), { code: "denied" });
});
