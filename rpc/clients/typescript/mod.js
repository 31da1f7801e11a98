// @ts-check
// @ts-self-types="./mod.d.ts"

/**
 * The client is JavaScript, because Node does not strip types from a package. `mod.d.ts` and `types/` declare its public
 * interface, and these files are checked against them.
 */

import process from "node:process";
import { Connection } from "./connection.js";
import { openEpisode } from "./episodes.js";
import { createModelTools } from "./model_tools.js";
import { PrivateServer } from "./private_server.js";
import { RunStarter } from "./runs.js";
import { createWorkspaces } from "./workspaces.js";

/** @import { AttachOptions, Client, ConnectOptions, ExecuteOptions, ModelToolsOptions } from "./types/client.d.ts" */
/** @import { StartOptions } from "./types/client.d.ts" */
/** @import { EpisodeOptions } from "./types/episodes.d.ts" */

export { TalariaError, ToolError } from "./errors.js";

const CONNECTION_OPTIONS = ["headers", "reconnectSeconds"];
const SERVER_OPTIONS = [
  "workspace",
  "home",
  "configFile",
  "serversFile",
  "platform",
  "toolsets",
  "env",
  "command",
  "onNotice",
  "signal",
];

const MODEL_TOOLS_OPTIONS = [
  ...["tools", "images", "language", "inputs", "timeout", "session", "reset", "atomic", "engine", "packages"],
  ...["toolsets", "files", "workspace", "metadata", "webhookUrl", "traceparent"],
  ...["onRun", "onStart", "onOutput", "approve", "clarify", "signal"],
];

/** @implements {Client} */
export class Talaria {
  #server;
  #connection;
  #starter;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {ConnectOptions} [options]
   * @param {PrivateServer} [server] Given only by `start`.
   */
  constructor(options = {}, server) {
    this.#server = server ?? remoteServer(options);
    this.#connection = new Connection(this.#server, options);
    this.#starter = new RunStarter(this.#connection);

    this.runs = this.#starter.runs;
    this.workspaces = createWorkspaces(this.#connection);
  }

  /** @param {StartOptions} [options] */
  static async start(options = {}) {
    checkNames(options, [...SERVER_OPTIONS, ...CONNECTION_OPTIONS]);

    const server = new PrivateServer(options);
    await server.start(options.signal);
    return new Talaria(options, server);
  }

  get url() {
    return this.#server.url;
  }

  get token() {
    return this.#server.token;
  }

  /** @param {ExecuteOptions} options */
  execute(options) {
    return this.#starter.execute(options);
  }

  /**
   * @param {string} runId
   * @param {AttachOptions} [options]
   */
  attach(runId, options = {}) {
    return this.#starter.attach(runId, options);
  }

  /** @param {ModelToolsOptions} [options] */
  async modelTools(options = {}) {
    // The server's refusal of an unknown option would reach only the model.
    checkNames(options, MODEL_TOOLS_OPTIONS);
    return await createModelTools(this.#connection, this.#starter, options);
  }

  /** @param {EpisodeOptions} options */
  async episode(options) {
    checkNames(options, ["row", "toolsets", "maxTurns", "signal"]);
    return await openEpisode(this.#connection, options);
  }

  close() {
    this.#connection.close();
    return this.#closing ??= this.#server instanceof PrivateServer ? this.#server.close() : Promise.resolve();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/** @param {ConnectOptions} options */
function remoteServer(options) {
  checkNames(options, ["url", "token", ...CONNECTION_OPTIONS]);
  const { url = process.env.TALARIA_URL ?? "http://127.0.0.1:8642", token = process.env.TALARIA_TOKEN } = options;

  if (!/^https?:\/\/[^/]/.test(String(url))) throw new TypeError(`url: ${url} must start with http:// or https://.`);
  if (!token) throw new TypeError("Pass the server's token, or set TALARIA_TOKEN. Talaria.start() needs neither.");
  return { url: String(url).replace(/\/+$/, ""), token: token.trim() };
}

/**
 * @param {object} options
 * @param {string[]} names
 */
function checkNames(options, names) {
  if (typeof options !== "object" || options instanceof URL) throw new TypeError("Pass the options as an object.");

  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`There is no option ${unknown}. The options are ${names.join(", ")}.`);
}
