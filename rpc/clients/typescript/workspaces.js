// @ts-check

import { Buffer } from "node:buffer";
import { hasStatus } from "./errors.js";
import { entriesOf, stringifyJson } from "./json.js";

/** @import { Connection } from "./connection.js" */
/** @import * as Public from "./types/workspaces.d.ts" */

/**
 * @param {Connection} connection
 * @returns {Public.Workspaces}
 */
export function createWorkspaces(connection) {
  return {
    async create({ files, ttlSeconds, signal } = {}) {
      const body = stringifyJson({ files: encodeFiles(files), ttl_seconds: ttlSeconds });
      const create = () => connection.json("POST", "/v1/workspaces", { body, signal });

      // If a response is lost, its workspace stays unused until it expires.
      const { id, expires_at } = await connection.retrying(create, signal);
      return new Workspace(connection, id, expires_at);
    },
    get: (id) => new Workspace(connection, id),
  };
}

/** @param {Public.Files} [files] */
export function encodeFiles(files) {
  return files && Object.fromEntries(
    entriesOf(files, "files").map(([path, content]) => [
      path,
      content instanceof Uint8Array ? { base64: Buffer.from(content).toString("base64") } : content,
    ]),
  );
}

/** @param {string | { id: string }} [workspace] */
export function workspaceIdOf(workspace) {
  if (typeof workspace !== "object" || workspace === null) return workspace;
  if (typeof workspace.id === "string") return workspace.id;
  throw new TypeError("workspace: Pass a workspace or its id. If this is a promise of one, await it.");
}

/** @implements {Public.Workspace} */
class Workspace {
  #connection;
  #path;

  /**
   * @param {Connection} connection
   * @param {string} id
   * @param {string} [expiresAt]
   */
  constructor(connection, id, expiresAt) {
    if (typeof id !== "string" || /^\.*$/.test(id)) throw new TypeError("Pass the id of a workspace.");

    this.id = id;
    this.expiresAt = expiresAt;
    this.#connection = connection;
    this.#path = `/v1/workspaces/${encodeURIComponent(id)}`;
  }

  /** @type {Public.Workspace["upload"]} */
  async upload(path, content, { signal } = {}) {
    const connection = this.#connection;
    const target = this.#pathOf(path);
    const headers = { "content-type": "application/octet-stream" };
    const data = content instanceof ArrayBuffer ? new Uint8Array(content) : content;

    /** @param {string | Uint8Array | AsyncIterable<Uint8Array | string>} body */
    const put = async (body) =>
      await connection.read(await connection.open("PUT", target, { body, headers, signal }), signal);

    if (typeof data === "string" || data instanceof Uint8Array) {
      return await connection.retrying(() => put(data), signal);
    }
    if (data instanceof Blob) return await connection.retrying(() => put(data.stream()), signal);
    if (!(Symbol.asyncIterator in Object(data))) throw new TypeError("Upload a string, bytes, a Blob or a stream.");

    // A stream can be read only once, so this waits for the server to be there first.
    await connection.get("/v1/runs?limit=1", signal);
    return await put(/** @type {AsyncIterable<Uint8Array>} */ (data));
  }

  /** @type {Public.Workspace["download"]} */
  async download(path, { signal } = {}) {
    const connection = this.#connection;
    const target = this.#pathOf(path);
    const response = await connection.retrying(() => connection.open("GET", target, { signal }), signal);
    const chunks = response[Symbol.asyncIterator]();

    return new ReadableStream({
      async pull(controller) {
        const { value, done } = await chunks.next().catch((cause) => Promise.reject(connection.failure(cause, signal)));
        if (done) controller.close();
        else controller.enqueue(new Uint8Array(value));
      },
      cancel: () => void response.destroy(),
    });
  }

  /** @type {Public.Workspace["readBytes"]} */
  async readBytes(path, options) {
    return new Uint8Array(await new Response(await this.download(path, options)).arrayBuffer());
  }

  /** @type {Public.Workspace["readText"]} */
  async readText(path, options) {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(await this.readBytes(path, options));
  }

  /** @type {Public.Workspace["list"]} */
  list({ signal } = {}) {
    return this.#connection.get(`${this.#path}/files`, signal);
  }

  /** @type {Public.Workspace["remove"]} */
  async remove(path, { signal } = {}) {
    await this.#connection.delete(this.#pathOf(path), signal);
  }

  /** @type {Public.Workspace["delete"]} */
  async delete({ signal } = {}) {
    await this.#connection.delete(this.#path, signal);
  }

  async [Symbol.asyncDispose]() {
    await this.delete().catch((error) => hasStatus(error, 404) || Promise.reject(error));
  }

  /** @param {string} path */
  #pathOf(path) {
    const names = path.split("/").filter((name) => name !== ".");
    // A URL with `..` in it would name another route.
    if (names.length === 0 || names.some((name) => name === "" || name === "..")) {
      throw new TypeError(`${JSON.stringify(path)} is no path in a workspace. Use a relative one without "..".`);
    }
    return `${this.#path}/files/${names.map(encodeURIComponent).join("/")}`;
  }
}
