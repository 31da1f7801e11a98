import { ServiceError } from "../../backends/http/hosted_service.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { isRecord, parseJson } from "../../runtime/lib/json.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { HomeAssistant, ServiceCall } from "./api.ts";
import { CODE_DOMAINS, denyCodeEntities, denyCodeExecution } from "./code_guard.ts";

/** The services of one domain or of all, with a line about each field. */
export async function listServices(home: HomeAssistant, wanted?: string) {
  const domains = (await home.services()).filter(({ domain }) => !wanted || domain === wanted);

  return domains.map(({ domain, services }) => ({
    domain,
    services: Object.fromEntries(
      Object.entries(services).map(([name, { description, fields }]) => [
        name,
        { description: description ?? "", fields: Object.fromEntries(describeFields(fields ?? {})) },
      ]),
    ),
    ...CODE_DOMAINS.includes(domain) && { refused: true },
  }));
}

/** A field that contains fields is only a section of a form in Home Assistant's UI, so it is flattened. */
function describeFields(fields: Record<string, unknown>): [string, string][] {
  return Object.entries(fields).flatMap(([name, field]): [string, string][] => {
    if (!isRecord(field)) return [[name, ""]];
    return isRecord(field.fields) ? describeFields(field.fields) : [[name, describeField(field)]];
  });
}

/** Recent versions send no descriptions for their own services. */
function describeField({ description, required, selector, example }: Record<string, unknown>): string {
  if (typeof description === "string" && description !== "") return description;

  const kind = isRecord(selector) && Object.keys(selector)[0];
  const sample = typeof example === "string" ? example : JSON.stringify(example);
  return [required && "required", kind, sample && `such as ${sample}`].filter(Boolean).join(", ");
}

interface Arguments {
  domain: string;
  service: string;
  entity_id?: string | string[];
  data?: string | Record<string, unknown>;
}

/** The call that the tool's arguments stand for. Throws if it plainly runs code. */
export function serviceCallOf({ domain, service, ...given }: Arguments): ServiceCall {
  const data = { ...parseData(given.data), ...given.entity_id ? { entity_id: given.entity_id } : {} };
  const call = { domain, service, data };

  denyCodeExecution(call);
  return call;
}

/** Calls a service, unless that would run code. */
export async function callService(home: HomeAssistant, args: Arguments, notify: Notify) {
  const call = serviceCallOf(args);
  await denyCodeEntities(home, call, notify);

  const { changed_states, service_response } = await send(home, call).catch(async (error) => {
    throw isBadRequest(error) ? await explainBadRequest(home, call, error) : error;
  });

  return {
    success: true,
    service: `${call.domain}.${call.service}`,
    affected_entities: changed_states.map(({ entity_id, state }) => ({ entity_id, state })),
    response: service_response,
  };
}

function parseData(data: Arguments["data"] = {}): Record<string, unknown> {
  if (typeof data !== "string") return data;

  let fields: unknown;
  try {
    fields = parseJson(data.trim() || "{}") ?? {};
  } catch (error) {
    throw new ToolError("invalid_arguments", `data is not JSON: ${messageOf(error)}. Give an object, or its JSON.`);
  }

  if (isRecord(fields)) return fields;
  throw new ToolError("invalid_arguments", 'data must be an object, such as {"brightness": 128}.');
}

/** Home Assistant rejects a service that returns data, before running it, unless the request asks for that data. */
async function send(home: HomeAssistant, call: ServiceCall) {
  try {
    return await home.call(call);
  } catch (error) {
    if (!isBadRequest(error) || !error.message.includes("return_response")) throw error;
    return home.call(call, { wantsResponse: true });
  }
}

function isBadRequest(error: unknown): error is ServiceError {
  return error instanceof ServiceError && error.status === 400;
}

/** Home Assistant returns the same bare 400 for an unknown service and for invalid data. */
async function explainBadRequest(
  home: HomeAssistant,
  { domain, service }: ServiceCall,
  error: ToolError,
): Promise<ToolError> {
  const domains = await listServices(home).catch(() => undefined);
  if (!domains) return error;

  const name = `${domain}.${service}`;
  const known = new Map(
    domains.flatMap(({ domain, services }) =>
      Object.entries(services).map(([service, { fields }]) => [`${domain}.${service}`, Object.keys(fields)])
    ),
  );

  const fields = known.get(name);
  if (!fields) {
    const hint = `The nearest are: ${nearest(name, known.keys()).join(", ")}.`;
    return new ToolError("not_found", `Home Assistant has no service ${name}. ${hint}`);
  }

  const hint = `Check entity_id and data. The fields of ${name} are: ${fields.join(", ") || "none"}.`;
  return new ToolError("invalid_arguments", `${error.message} ${hint}`);
}
