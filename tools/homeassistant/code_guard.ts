import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { HomeAssistant, ServiceCall } from "./api.ts";
import { readLayout } from "./layout.ts";
import { domainOf, entitiesNamedBy, entitiesReachedBy, hasTarget, stringsIn } from "./targets.ts";

/** Integrations that run commands or code on Home Assistant's machine, or send requests from it. */
export const CODE_DOMAINS = ["shell_command", "command_line", "python_script", "pyscript", "hassio", "rest_command"];
const CODE_SERVICES = ["androidtv.adb_command"];

const TEMPLATE = /\{[{%#]/;

const sources = z.record(z.string(), z.object({ domain: z.string() }));

/** Throws if the call's name or its data shows that it runs code. */
export function denyCodeExecution(call: ServiceCall): void {
  const name = `${call.domain}.${call.service}`;
  if (CODE_DOMAINS.includes(call.domain) || CODE_SERVICES.includes(name)) throw denied(name, "it can run code");

  const named = entitiesNamedBy(call).find((id) => CODE_DOMAINS.includes(domainOf(id)));
  if (named) throw denied(name, `${named} can run code`);

  if (stringsIn(call.data).some((text) => TEMPLATE.test(text))) {
    const reason = "some services would run it as a template. Work the value out first, and send plain text";
    throw new ToolError("denied", `Data that holds {{, {% or {# is refused: ${reason}.`);
  }
}

/** A `command_line` switch looks like any other switch, so this asks which integration each entity belongs to. */
export async function denyCodeEntities(home: HomeAssistant, call: ServiceCall, notify: Notify): Promise<void> {
  if (!hasTarget(call)) return;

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
