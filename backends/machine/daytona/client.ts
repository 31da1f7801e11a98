/** The SDK's client, and the translation of its errors. */

import { Daytona, DaytonaAuthenticationError, DaytonaConnectionError, DaytonaForbiddenError } from "@daytona/sdk";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import type { DaytonaConfig } from "./config.ts";

const SECRETS = ["DAYTONA_API_KEY", "DAYTONA_API_TOKEN"];

/** Either one makes the SDK export traces, whatever `otelEnabled` says. */
const TELEMETRY_SWITCHES = ["DAYTONA_OTEL_ENABLED", "DAYTONA_EXPERIMENTAL_OTEL_ENABLED"];

export interface Client {
  sdk: Daytona;
  explain(thrown: unknown): ToolError;
}

export function openClient({ config, env }: RemoteDeps<DaytonaConfig>): Client {
  const secret = SECRETS.find((name) => env[name]) ?? "";
  const apiKey = env[secret];
  if (!apiKey) {
    throw new ToolError(
      "unavailable",
      "The daytona backend needs an API key. Create one in Daytona's dashboard, then run " +
        "`talaria config set DAYTONA_API_KEY <key>`. DAYTONA_API_TOKEN is read too.",
    );
  }

  const apiUrl = apiRoot(config.api_url ?? (env.DAYTONA_API_URL || "https://app.daytona.io"));

  // Without polling, it would hold a connection open for events.
  const sdk = withoutTelemetry(() => new Daytona({ apiKey, apiUrl, otelEnabled: false, useDeprecatedPolling: true }));

  function hint(thrown: unknown): string {
    if (thrown instanceof DaytonaAuthenticationError) return `Set ${secret} to a valid key.`;
    if (thrown instanceof DaytonaForbiddenError) return `Check the permissions of ${secret}, and the account's limits.`;
    if (thrown instanceof DaytonaConnectionError) return "Check terminal.daytona.api_url and the network.";
    return "Check the settings under terminal.daytona, and the sandbox in Daytona's dashboard.";
  }

  return {
    sdk,
    explain(thrown) {
      if (thrown instanceof ToolError) return thrown;

      const reason = messageOf(thrown).replaceAll(apiKey, "***").replace(/\.$/, "");
      return new ToolError("unavailable", `Daytona at ${new URL(apiUrl).host} failed: ${reason}. ${hint(thrown)}`);
    },
  };
}

/** Hermes' manual gives the address of the site, whose API is under /api. */
function apiRoot(address: string): string {
  const url = URL.parse(address);
  if (!url) {
    throw new ToolError("unavailable", "DAYTONA_API_URL is no URL. Correct it, or set terminal.daytona.api_url.");
  }

  return url.origin + (url.pathname.replace(/\/+$/, "") || "/api");
}

function withoutTelemetry(construct: () => Daytona): Daytona {
  const switchedOn = TELEMETRY_SWITCHES.filter((name) => Deno.env.get(name) === "true");
  for (const name of switchedOn) Deno.env.delete(name);

  try {
    return construct();
  } finally {
    for (const name of switchedOn) Deno.env.set(name, "true");
  }
}
