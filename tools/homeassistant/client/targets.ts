import { isRecord } from "../../../runtime/lib/json.ts";
import type { ServiceCall, State } from "./home_assistant.ts";
import type { Layout, Placement } from "./layout.ts";

const TARGET_FIELDS = ["entity_id", "device_id", "area_id", "floor_id", "label_id"];

/** Their services act on entities of any domain, and may name them in any field. */
const GENERIC_DOMAINS = ["homeassistant", "scene"];

export function domainOf(entityId: string): string {
  return entityId.split(".", 1)[0]!;
}

/** Every string in JSON data, keys included. */
export function textsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isRecord(value)) return Object.entries(value).flatMap(textsIn);
  return typeof value === "string" ? [value] : [];
}

export function hasTarget({ domain, data }: ServiceCall): boolean {
  return GENERIC_DOMAINS.includes(domain) || TARGET_FIELDS.some((field) => field in data);
}

export function entitiesNamedBy(call: ServiceCall): string[] {
  return namesIn(call).filter((name) => name.includes("."));
}

/** The entities that a call may act on, directly or through groups, scenes and wrappers. It errs towards more. */
export function entitiesReachedBy(call: ServiceCall, layout: Layout, states: State[]): Set<string> {
  const members = new Map(states.map(({ entity_id, attributes }) => [entity_id, wordsIn(attributes.entity_id)]));
  for (const { entity_id, wraps } of layout.entities) {
    if (wraps) members.set(entity_id, [wraps]);
  }

  // Iterating over a set takes in what is added on the way, once each, so groups may nest and loop.
  const picked = new Set(pickedBy(call, layout, states));
  for (const id of picked) {
    if (domainOf(id) === "group") members.get(id)?.forEach((member) => picked.add(member));
  }

  const isGeneric = GENERIC_DOMAINS.includes(call.domain);
  const reached = new Set(picked.values().filter((id) => isGeneric || domainOf(id) === call.domain));
  for (const id of reached) members.get(id)?.forEach((member) => reached.add(member));

  // An integration's own service, such as one of a media player, acts on the entities of other domains that it names.
  return reached.union(new Set(entitiesNamedBy(call)));
}

function pickedBy(call: ServiceCall, layout: Layout, states: State[]): string[] {
  const { entity_id, device_id, area_id, floor_id, label_id } = call.data;
  if (wordsIn(entity_id).includes("all")) return states.map((state) => state.entity_id);

  const isPicked = (entity: Placement) =>
    shares(entity_id, [entity.registry_id]) || shares(device_id, [entity.device_id]) ||
    shares(area_id, [entity.area_id]) || shares(floor_id, [entity.floor_id]) || shares(label_id, entity.labels);

  return [...namesIn(call), ...layout.entities.filter(isPicked).map((entity) => entity.entity_id)];
}

function namesIn({ domain, data }: ServiceCall): string[] {
  return wordsIn(GENERIC_DOMAINS.includes(domain) ? data : data.entity_id);
}

function shares(field: unknown, ids: (string | null | undefined)[]): boolean {
  return wordsIn(field).some((word) => ids.some((id) => id?.toLowerCase() === word));
}

/** Home Assistant reads ids in any case, from lists or between commas, and takes a number for its digits. */
function wordsIn(value: unknown): string[] {
  const texts = [value].flat().flatMap((item) => typeof item === "number" ? String(item) : textsIn(item));
  return texts.flatMap((text) => text.toLowerCase().match(/[\w.-]+/g) ?? []);
}
