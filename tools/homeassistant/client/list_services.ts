import { isRecord } from "../../../runtime/lib/json.ts";
import type { HomeAssistant } from "./home_assistant.ts";
import { CODE_DOMAINS } from "./refuse_code.ts";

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

/** A field that has fields is only a section of the form in Home Assistant's own pages. */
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
