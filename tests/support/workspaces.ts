import assert from "node:assert/strict";

/** Adds the workspace routes to an `apiClient`. A path is given as it is, and is encoded here. */
export function workspaceClient(api) {
  const urlOf = (id, path) => `/v1/workspaces/${id}/files/${path.split("/").map(encodeURIComponent).join("/")}`;

  return {
    ...api,
    urlOf,

    async create(body) {
      const { status, body: workspace } = await api.post("/v1/workspaces", body);
      assert.equal(status, 201, JSON.stringify(workspace));
      return workspace.id;
    },

    upload: (id, path, body) => api.request(urlOf(id, path), { method: "PUT", body }),
    download: (id, path) => api.get(urlOf(id, path)),
    remove: (id, path) => api.request(path ? urlOf(id, path) : `/v1/workspaces/${id}`, { method: "DELETE" }),
    paths: async (id) => (await api.get(`/v1/workspaces/${id}/files`)).body.files.map(({ path }) => path),
    ids: async () => (await api.get("/v1/workspaces")).body.workspaces.map(({ id }) => id),
    folderOf: async (workspace) => (await api.js("process.cwd()", { workspace })).result,

    /** Sends the head of a request exactly as given, which `fetch` would not, and leaves the connection open. */
    async sendHead(line, ...headers) {
      const { hostname, port } = new URL(api.url);
      const connection = await Deno.connect({ hostname, port: Number(port) });
      const head = [`${line} HTTP/1.1`, "Host: test", `Authorization: Bearer ${api.token}`, ...headers, "", ""];
      await connection.write(new TextEncoder().encode(head.join("\r\n")));
      return connection;
    },
  };
}

/** The status of the response on a connection from `sendHead`. */
export async function statusOn(connection) {
  const bytes = new Uint8Array(12);
  await connection.read(bytes);
  return Number(new TextDecoder().decode(bytes).slice(9));
}
