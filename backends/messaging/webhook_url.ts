import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";

/** The URL in a variable. It holds the key, so a faulty one is never quoted. */
export function webhookUrl(env: Environment, variable: string): URL {
  const url = URL.parse(env[variable] ?? "");
  if (url && /^https?:$/.test(url.protocol)) return url;

  throw new ToolError("unavailable", `${variable} is not a URL. Set it to the group robot's whole webhook address.`);
}
