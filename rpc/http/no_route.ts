import { HttpError } from "../error_response.ts";
import type { App } from "./route.ts";

/** The answer to a request that no route takes. It names the method or the path that may have been meant. */
export function noRoute(app: App, method: string, path: string): HttpError {
  const problem = `There is no ${method} ${path}.`;

  const allowed = methodsAt(app, path);
  if (allowed.length > 0 && !allowed.includes(method)) {
    const message = `${problem} It takes ${allowed.join(" or ")}. See /openapi.json.`;
    return new HttpError(405, "method_not_allowed", message, { allow: allowed.join(", ") });
  }

  const bare = path.replace(/^(\/api)?(\/v\d)?/, "").replace(/\/$/, "");
  const meant = [`/v1${bare}`, bare].find((other) => other !== path && methodsAt(app, other).includes(method));
  return new HttpError(404, "not_found", `${problem} ${meant ? `Did you mean ${meant}?` : "See /openapi.json."}`);
}

function methodsAt({ routes }: App, path: string): string[] {
  const matching = routes.filter((route) => new RegExp(`^${route.path.replace(/:\w+/g, "[^/]+")}$`).test(path));
  return [...new Set(matching.map(({ method }) => method))].filter((method) => method !== "ALL");
}
