import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { HomeAssistant, ServiceCall, State } from "./api.ts";
import { type Layout, readLayout, type RegisteredEntity } from "./layout.ts";

/** Integrations that run commands or code on Home Assistant's machine, or send requests from it. */
export const CODE_DOMAINS = ["shell_command", "command_line", "python_script", "pyscript", "hassio", "rest_command"];
const CODE_SERVICES = ["androidtv.adb_command"];

const TEMPLATE = /\{[{%#]/;

const sources = z.record(z.string(), z.object({ domain: z.string() }));

/** Throws if the call is known to run code: from its name, its data, or an entity that it reaches. */
export async function denyCodeExecution(home: HomeAssistant, call: ServiceCall, notify: Notify): Promise<void> {
  const name = `${call.domain}.${call.service}`;
  if (CODE_DOMAINS.includes(call.domain) || CODE_SERVICES.includes(name)) throw denied(name, "it can run code");

  const named = entitiesNamedBy(call).find((id) => CODE_DOMAINS.includes(domainOf(id)));
  if (named) throw denied(name, `${named} can run code`);

  if (stringsIn(call.data).some((text) => TEMPLATE.test(text))) {
    const reason = "some services would run it as a template. Work the value out first, and send plain text";
    throw new ToolError("denied", `Data that holds {{, {% or {# is refused: ${reason}.`);
  }

  const hasTarget = GENERIC_DOMAINS.includes(call.domain) || TARGET_FIELDS.some((field) => field in call.data);
  if (hasTarget) await denyCodeEntities(home, call, notify);
}

/** A `command_line` switch looks like any other switch, so this asks which integration each entity belongs to. */
async function denyCodeEntities(home: HomeAssistant, call: ServiceCall, notify: Notify): Promise<void> {
  await using socket = await home.openSocket();
  if (!socket) {
    const message = "HASS_URL serves no WebSocket, so entities that run commands cannot be told from others.";
    return notify({ level: "warning", message });
  }

  const origins = Object.entries(await socket.command("entity/source", sources));
  const codeEntities = origins.filter(([id, { domain }]) => CODE_DOMAINS.includes(domain) && canTrigger(call, id));
  if (codeEntities.length === 0) return;

  const reached = entitiesReachedBy(call, await readLayout(socket), await home.states());
  for (const [id, { domain }] of codeEntities) {
    if (!reached.has(id)) continue;
    throw denied(`${call.domain}.${call.service}`, `it reaches ${id}, which belongs to ${domain} and can run code`);
  }
}

/** A sensor runs its command only when it is told to update. */
function canTrigger({ service }: ServiceCall, id: string): boolean {
  return service === "update_entity" || !["sensor", "binary_sensor"].includes(domainOf(id));
}

function denied(name: string, reason: string): ToolError {
  return new ToolError("denied", `${name} is refused: ${reason}. Ask the user to do this in Home Assistant itself.`);
}

const TARGET_FIELDS = ["entity_id", "device_id", "area_id", "floor_id", "label_id"];

/** The services of these domains act on entities of any domain, and may name them in any field. */
const GENERIC_DOMAINS = ["homeassistant", "scene"];

function domainOf(entityId: string): string {
  return entityId.split(".", 1)[0]!;
}

/** Every string in JSON data, keys included. */
function stringsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  if (isRecord(value)) return Object.entries(value).flatMap(stringsIn);
  return typeof value === "string" ? [value] : [];
}

function entitiesNamedBy(call: ServiceCall): string[] {
  return namesIn(call).filter((name) => name.includes("."));
}

/** The entities that a call may act on, directly or through groups, scenes and wrappers. It may include too many. */
function entitiesReachedBy(call: ServiceCall, layout: Layout, states: State[]): Set<string> {
  const members = new Map(states.map(({ entity_id, attributes }) => [entity_id, idsIn(attributes.entity_id)]));
  for (const { entity_id, wraps } of layout.entities) {
    if (wraps) members.set(entity_id, [wraps]);
  }

  // A set's iterator visits each added item once, so nested and circular groups are handled.
  const selected = new Set(selectedBy(call, layout, states));
  for (const id of selected) {
    if (domainOf(id) === "group") members.get(id)?.forEach((member) => selected.add(member));
  }

  const isGeneric = GENERIC_DOMAINS.includes(call.domain);
  const reached = new Set(selected.values().filter((id) => isGeneric || domainOf(id) === call.domain));
  for (const id of reached) members.get(id)?.forEach((member) => reached.add(member));

  // An integration's own service, such as one of a media player, acts on the entities of other domains that it names.
  return reached.union(new Set(entitiesNamedBy(call)));
}

function selectedBy(call: ServiceCall, layout: Layout, states: State[]): string[] {
  const { entity_id, device_id, area_id, floor_id, label_id } = call.data;
  if (idsIn(entity_id).includes("all")) return states.map((state) => state.entity_id);

  const isSelected = (entity: RegisteredEntity) =>
    includesAny(entity_id, [entity.registry_id]) || includesAny(device_id, [entity.device_id]) ||
    includesAny(area_id, [entity.area_id]) || includesAny(floor_id, [entity.floor_id]) ||
    includesAny(label_id, entity.labels);

  return [...namesIn(call), ...layout.entities.filter(isSelected).map((entity) => entity.entity_id)];
}

function namesIn({ domain, data }: ServiceCall): string[] {
  return idsIn(GENERIC_DOMAINS.includes(domain) ? data : data.entity_id);
}

function includesAny(field: unknown, ids: (string | null | undefined)[]): boolean {
  return idsIn(field).some((word) => ids.some((id) => id?.toLowerCase() === word));
}

/** Home Assistant accepts ids in any case, in a list or separated by commas, and as numbers. */
function idsIn(value: unknown): string[] {
  const texts = [value].flat().flatMap((item) => typeof item === "number" ? String(item) : stringsIn(item));
  return texts.flatMap((text) => text.toLowerCase().match(/[\w.-]+/g) ?? []);
}
