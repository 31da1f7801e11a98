import { mockServer } from "./stand_in.ts";

const apiError = (status, body) => Response.json(body, { status });

/** Browserbase's sessions, based on the types of its SDK. Each one leads to `cdpUrl`. */
export function mockBrowserbase(cdpUrl) {
  const key = "bb_test_4f1c9a7e52";
  const open = [];

  const server = mockServer(({ method, path, headers, json }) => {
    if (headers["x-bb-api-key"] !== key) {
      return apiError(401, { statusCode: 401, error: "Unauthorized", message: "Unauthorized" });
    }
    if (method !== "POST") return undefined;

    if (path === "/v1/sessions") {
      open.push(crypto.randomUUID());
      return Response.json({ id: open.at(-1), status: "RUNNING", connectUrl: cdpUrl }, { status: 201 });
    }

    const index = open.findIndex((id) => path === `/v1/sessions/${id}`);
    if (index < 0) return apiError(404, { statusCode: 404, error: "Not Found", message: "Session not found" });
    if (json.status !== "REQUEST_RELEASE") return apiError(400, { statusCode: 400, error: "Bad Request" });
    return { id: open.splice(index, 1)[0], status: "COMPLETED" };
  });

  return Object.assign(server, { open, env: { BROWSERBASE_API_KEY: key, BROWSERBASE_BASE_URL: server.url } });
}

/** Browser Use's browsers, based on its API reference for v3. With `asGateway`, as the Tool Gateway serves them. */
export function mockBrowserUse(cdpUrl, { asGateway = false } = {}) {
  const key = asGateway ? "nous_test_83d0b6c1f7" : "bu_test_6e2b8d41c9";
  const root = asGateway ? "" : "/api/v3";
  const open = [];

  const server = mockServer(({ method, path, headers, json }) => {
    if (headers["x-browser-use-api-key"] !== key) return apiError(401, { detail: "Unauthorized" });

    if (method === "POST" && path === `${root}/browsers`) {
      open.push(crypto.randomUUID());
      return Response.json({ id: open.at(-1), status: "active", cdpUrl }, { status: 201 });
    }

    const index = open.findIndex((id) => path === `${root}/browsers/${id}`);
    if (method !== "PATCH" || index < 0) return apiError(404, { detail: "Session not found" });
    if (json.action !== "stop") return apiError(422, { detail: [{ loc: ["body", "action"], msg: "Field required" }] });
    return { id: open.splice(index, 1)[0], status: "stopped", cdpUrl: null };
  });

  const env = asGateway
    ? { TOOL_GATEWAY_USER_TOKEN: key, BROWSER_USE_GATEWAY_URL: server.url }
    : { BROWSER_USE_API_KEY: key, BROWSER_USE_BASE_URL: server.url + root };
  return Object.assign(server, { open, env });
}
