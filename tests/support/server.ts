import { parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import { eventually } from "./processes.ts";
import { testRuntime } from "./runtime.ts";

export const TOKEN = "test-token-of-the-tests";

/** A client of the API. `get` and `post` give `{ status, headers, body }`, with a JSON body parsed. */
export function apiClient(url, token = TOKEN, fetchOptions = {}) {
  const send = (path, { headers, ...init } = {}) =>
    fetch(url + path, { ...fetchOptions, ...init, headers: { authorization: `Bearer ${token}`, ...headers } });

  async function request(path, init) {
    const response = await send(path, init);
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    return {
      status: response.status,
      headers: response.headers,
      body: isJson ? parseJson(text, { envelope: 9 }) : text,
    };
  }

  const get = (path, headers) => request(path, { headers });
  const post = (path, body, headers) =>
    request(path, {
      method: "POST",
      body: stringifyJson(body ?? {}),
      headers: { "content-type": "application/json", ...headers },
    });

  return {
    url,
    token,
    send,
    request,
    get,
    post,
    js: async (code, more) => (await post("/v1/runs", { code, language: "javascript", ...more })).body,
    python: async (code, more) => (await post("/v1/runs", { code, ...more })).body,
    approvals: async () => (await get("/v1/approvals")).body.approvals,

    /** Waits until the run has ended or stopped, and gives its detail. */
    settled: (id) =>
      eventually(async () => {
        const { body } = await get(`/v1/runs/${id}`);
        return !["queued", "running"].includes(body.status) && body;
      }, `run ${id} has settled`),

    /** The run's server-sent events, as they come. */
    async *events(id, headers) {
      const response = await send(`/v1/runs/${id}/events`, { headers });

      let unread = "";
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        const blocks = (unread + text).split("\n\n");
        unread = blocks.pop();

        for (
          const [, id, event, data] of blocks.flatMap((
            block,
          ) => [...block.matchAll(/^id: (.*)\nevent: (.*)\ndata: (.*)$/gs)])
        ) {
          yield { id, event, data: parseJson(data) };
        }
      }
    },
  };
}

/** A `testRuntime` that listens on loopback, and a client that has its main token. */
export async function testServer({ homeFiles, ...options } = {}) {
  const t = await testRuntime({
    ...options,
    homeFiles: { ...homeFiles, ".env": `TALARIA_TOKEN=${TOKEN}\n${homeFiles?.[".env"] ?? ""}` },
  });

  try {
    const server = await t.runtime.serve({ port: 0 });
    return { ...t, server, ...apiClient(server.url) };
  } catch (error) {
    await t[Symbol.asyncDispose]();
    throw error;
  }
}
