import { ToolError } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import type { HomeAssistant, State } from "./api.ts";
import { readLayout } from "./layout.ts";

const MATCHED_BY_NAME_NOTE =
  "Home Assistant told of no areas, so these are the entities that have the area in their names.";

/** The filters are applied here, and are never sent to Home Assistant. */
export async function listEntities(home: HomeAssistant, { domain, area }: { domain?: string; area?: string }) {
  const ofDomain = (await home.states()).filter(({ entity_id }) => !domain || entity_id.startsWith(`${domain}.`));
  if (!area) return summarize(ofDomain);

  const members = await entitiesIn(home, area);
  if (members) return summarize(ofDomain.filter(({ entity_id }) => members.has(entity_id)));

  const isNamedFor = ({ attributes }: State) =>
    [attributes.friendly_name, attributes.area].some((name) =>
      normalizeName(String(name ?? "")).includes(normalizeName(area))
    );
  return { ...summarize(ofDomain.filter(isNamedFor)), note: MATCHED_BY_NAME_NOTE };
}

/** Returns `undefined` if no areas are known. */
async function entitiesIn(home: HomeAssistant, wanted: string): Promise<Set<string> | undefined> {
  await using socket = await home.openSocket();
  const { areas = [], entities = [] } = socket ? await readLayout(socket) : {};
  if (areas.length === 0) return undefined;

  const matches = (name: string) => normalizeName(name) === normalizeName(wanted);
  const area = areas.find(({ name }) => matches(name)) ??
    areas.find(({ area_id, aliases }) => [area_id, ...aliases].some(matches));

  if (!area) {
    const known = nearest(wanted, areas.map(({ name }) => name), 50).join(", ");
    throw new ToolError("not_found", `Home Assistant has no area ${JSON.stringify(wanted)}. Its areas are: ${known}.`);
  }
  return new Set(entities.filter(({ area_id }) => area_id === area.area_id).map(({ entity_id }) => entity_id));
}

function normalizeName(name: string): string {
  return name.normalize("NFKC").toLowerCase().replace(/[\s_]+/g, " ");
}

function summarize(states: State[]) {
  const entities = states.map(({ entity_id, state, attributes }) => ({
    entity_id,
    state,
    friendly_name: String(attributes.friendly_name ?? ""),
  }));
  return { count: entities.length, entities };
}
