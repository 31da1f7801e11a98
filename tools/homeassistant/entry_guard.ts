/** Recognises calls that may let somebody into the home, turn its alarm off, or open a valve. */

import type { HomeAssistant, ServiceCall, State } from "./api.ts";
import { readLayout } from "./layout.ts";
import { domainOf, entitiesNamedBy, entitiesReachedBy, hasIndirectTarget, hasTarget } from "./targets.ts";

/** What any service of these domains may do, except those in `HARMLESS_SERVICES`. */
const GUARDED_DOMAINS = new Map([
  ["lock", "unlock a door"],
  ["alarm_control_panel", "disarm or set off an alarm"],
  ["valve", "open a valve"],
]);

const OPENS_ENTRANCE = "open a door or a gate";

const RISKY_SERVICES = new Map([
  ["conversation.process", "do anything that a voice command can, such as unlock a door"],
  ["homeassistant.stop", "stop Home Assistant, and its alarms with it"],
  ["homeassistant.restart", "stop Home Assistant, and its alarms with it"],
]);

const HARMLESS_SERVICES = new RegExp(
  "^(lock\\.lock|alarm_control_panel\\.alarm_arm_(away|home|night|vacation)|(cover|valve)\\.(close|stop)_\\w+|" +
    "homeassistant\\.update_entity|scene\\.(create|delete|reload)|" +
    "(light|climate|fan|media_player|notify|tts|vacuum|weather|calendar|todo)\\.\\w+)$",
);

/** Scripts, buttons and the services of integrations say what they do only in their names. */
const UNLOCKING_NAME = /[._](unlock|unlatch|disarm|lock_n_go|lock_user_?code|open_(\w+_)?(door|gate|garage))(_|$)/;
const ENTRANCE_NAME = /[._](door|gate|garage)(_|$)/;
const ENTRANCE_CLASSES: readonly unknown[] = ["door", "garage", "gate"];

/** Why the call needs approval, if it does. */
export async function riskOf(home: HomeAssistant, call: ServiceCall): Promise<string | undefined> {
  const name = `${call.domain}.${call.service}`;
  if (HARMLESS_SERVICES.test(name)) return undefined;

  const action = RISKY_SERVICES.get(name) ?? actionOf(name);
  if (action) return `${name} can ${action}.`;
  if (!hasTarget(call)) return undefined;

  const states = await home.states();
  const guarded = guardedEntities(states, entitiesNamedBy(call));
  if (guarded.size === 0) return undefined;

  await using socket = await home.openSocket();
  if (!socket && hasIndirectTarget(call)) {
    return `HASS_URL serves no WebSocket, so it is not known whether ${name} reaches a lock, an alarm or a door.`;
  }
  const layout = socket ? await readLayout(socket) : { areas: [], entities: [] };

  // A lock or a garage door may be a relay, whose switch can also be called directly.
  for (const { entity_id, wraps } of layout.entities) {
    if (wraps && guarded.has(entity_id)) guarded.set(wraps, guarded.get(entity_id)!);
  }

  const reached = [...entitiesReachedBy(call, layout, states)].find((id) => guarded.has(id));
  return reached && `${name} reaches ${reached}, and so can ${guarded.get(reached)}.`;
}

/** What a service or an entity can do, going by its name alone. */
function actionOf(name: string): string | undefined {
  return GUARDED_DOMAINS.get(domainOf(name)) ?? (UNLOCKING_NAME.test(name) ? "unlock or disarm something" : undefined);
}

/** What each guarded entity can do. `named` may have entities that Home Assistant does not list. */
function guardedEntities(states: State[], named: string[]): Map<string, string> {
  const classes = new Map(states.map(({ entity_id, attributes }) => [entity_id, attributes.device_class]));

  return new Map([...classes.keys(), ...named].flatMap((id) => {
    const action = isEntrance(id, classes.get(id)) ? OPENS_ENTRANCE : actionOf(id);
    return action && !/^(binary_)?sensor\./.test(id) ? [[id, action] as const] : [];
  }));
}

function isEntrance(id: string, deviceClass: unknown): boolean {
  return domainOf(id) === "cover" && (deviceClass ? ENTRANCE_CLASSES.includes(deviceClass) : ENTRANCE_NAME.test(id));
}
