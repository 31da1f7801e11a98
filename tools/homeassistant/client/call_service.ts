import { ServiceError } from "../../../backends/http/hosted_service.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { isRecord, parseJson } from "../../../runtime/lib/json.ts";
import { nearest } from "../../../runtime/lib/nearest.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { HomeAssistant, ServiceCall } from "./home_assistant.ts";
import { listServices } from "./list_services.ts";
import { refuseCode } from "./refuse_code.ts";

interface Arguments {
  domain: string;
  service: string;
  entity_id?: string | string[];
  data?: string | Record<string, unknown>;
}

/** Calls a service, unless that would run code. */
export async function callService(home: HomeAssistant, { domain, service, ...given }: Arguments, notify: Notify) {
  const data = { ...fieldsIn(given.data), ...given.entity_id ? { entity_id: given.entity_id } : {} };
  const call = { domain, service, data };
  await refuseCode(home, call, notify);

  const { changed_states, service_response } = await send(home, call).catch(async (error) => {
    throw isBadRequest(error) ? await explain(home, call, error) : error;
  });

  return {
    success: true,
    service: `${domain}.${service}`,
    affected_entities: changed_states.map(({ entity_id, state }) => ({ entity_id, state })),
    response: service_response,
  };
}

function fieldsIn(data: Arguments["data"] = {}): Record<string, unknown> {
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

/** A service that is there to answer is turned down, before it runs, unless its answer is asked for. */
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

/** Home Assistant gives the same bare 400 for a service that it lacks and for data that does not fit. */
async function explain(home: HomeAssistant, { domain, service }: ServiceCall, refusal: ToolError): Promise<ToolError> {
  const domains = await listServices(home).catch(() => undefined);
  if (!domains) return refusal;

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
  return new ToolError("invalid_arguments", `${refusal.message} ${hint}`);
}
