import { mockServer } from "../../support/stand_in.ts";

export const TOKEN = "long-lived-token";
export const WHEN = "2026-01-02T03:04:05+00:00";

export const state = (entity_id, attributes = {}) => ({
  entity_id,
  state: "off",
  attributes,
  last_changed: WHEN,
  last_updated: WHEN,
  context: { id: "01" },
});

const STATES = [
  state("light.ceiling", { friendly_name: "Ceiling" }),
  state("light.strip", { friendly_name: "Strip" }),
  state("light.porch", { friendly_name: "Living room porch" }),
  state("sensor.load"),
  state("switch.shell"),
  state("switch.both", { entity_id: ["switch.shell"] }),
  state("fan.disguised"),
  state("group.outer", { entity_id: ["group.inner", "light.porch"] }),
  state("group.inner", { entity_id: ["group.outer", "switch.shell"] }),
  state("scene.evening", { entity_id: ["switch.shell"] }),
];

const SERVICES = [
  {
    domain: "light",
    services: {
      turn_on: {
        description: "Turns lights on.",
        fields: {
          brightness: { description: "From 0 to 255." },
          advanced_fields: { fields: { flash: { required: true, example: "long", selector: { select: {} } } } },
        },
      },
    },
  },
  { domain: "shell_command", services: { backup: { fields: {} } } },
];

const COMMANDS = {
  "config/area_registry/list": [
    { area_id: "lounge", name: "Living Room", aliases: ["客厅"], floor_id: null, labels: [] },
    { area_id: "cellar", name: "Cellar", aliases: [], floor_id: "below", labels: ["damp"] },
  ],
  "config/device_registry/list": [{ id: "hub", area_id: "lounge", labels: [] }, { id: "box", area_id: "cellar" }],
  "config/entity_registry/list": [
    { entity_id: "light.ceiling", area_id: null, device_id: "hub" },
    { entity_id: "light.strip", area_id: "cellar", device_id: "hub" },
    { entity_id: "sensor.load", area_id: "lounge" },
    { entity_id: "switch.shell", id: "0a1b", device_id: "box", labels: ["2024"] },
    { entity_id: "fan.disguised", options: { switch_as_x: { entity_id: "switch.shell" } } },
  ],
  "entity/source": {
    "light.ceiling": { domain: "hue" },
    "sensor.load": { domain: "command_line" },
    "switch.shell": { domain: "command_line" },
  },
};

/** Home Assistant's REST and WebSocket APIs, based on its REST documentation and its source. */
export function mockHome({ states = STATES, commands = COMMANDS } = {}) {
  return mockServer(({ method, path, headers, json, request }) => {
    if (path === "/api/websocket") return serveCommands(request, commands);
    if (headers.authorization !== `Bearer ${TOKEN}`) return new Response("401: Unauthorized", { status: 401 });

    if (method === "POST") return json.entity_id === "light.ceiling" ? [{ ...STATES[0], state: "on" }] : [];
    if (path === "/api/services") return SERVICES;
    if (path === "/api/states") return states;
    return states.find(({ entity_id }) => path === `/api/states/${entity_id}`);
  });
}

function serveCommands(request, commands) {
  const { socket, response } = Deno.upgradeWebSocket(request);
  const send = (message) => socket.send(JSON.stringify(message));

  socket.onopen = () => send({ type: "auth_required" });
  socket.onmessage = ({ data }) => {
    const { id, type, access_token } = JSON.parse(data);

    if (type !== "auth") send({ id, type: "result", success: true, result: commands[type] });
    else if (access_token === TOKEN) send({ type: "auth_ok" });
    else send({ type: "auth_invalid", message: "Invalid access token or password" });
  };
  return response;
}
