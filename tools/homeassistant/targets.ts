/** Works out which entities a service call acts on. */

import { isRecord } from "../../runtime/lib/json.ts";
import type { ServiceCall, State } from "./api.ts";
import type { Layout, RegisteredEntity } from "./layout.ts";

const TARGET_FIELDS = ["entity_id", "device_id", "area_id", "floor_id", "label_id"];

/** The services of these domains act on entities of any domain, and may name them in any field. */
const GENERIC_DOMAINS = ["homeassistant", "scene"];

export function domainOf(entityId: string): string {
  return entityId.split(".", 1)[0]!;
}

/** Every string in JSON data, keys included. */
export function stringsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  if (isRecord(value)) return Object.entries(value).flatMap(stringsIn);
  return typeof value === "string" ? [value] : [];
}

export function hasTarget({ domain, data }: ServiceCall): boolean {
  return GENERIC_DOMAINS.includes(domain) || TARGET_FIELDS.some((field) => field in data);
}

/** Whether the call selects entities in a way that only the registries can resolve. */
export function hasIndirectTarget({ data }: ServiceCall): boolean {
  const isRegistryId = (id: string) => id !== "all" && !id.includes(".");
  return TARGET_FIELDS.some((field) => field === "entity_id" ? idsIn(data[field]).some(isRegistryId) : field in data);
}

export function entitiesNamedBy(call: ServiceCall): string[] {
  return namesIn(call).filter((name) => name.includes("."));
}

/** The entities that a call may act on, directly or through groups, scenes and wrappers. It may include too many. */
export function entitiesReachedBy(call: ServiceCall, layout: Layout, states: State[]): Set<string> {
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
