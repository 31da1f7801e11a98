// @ts-check

/** Starting runs, taking them over, and the records of them. */

import { randomUUID } from "node:crypto";
import { TalariaError } from "./errors.js";
import { stringifyJson } from "./json.js";
import { isFinal, resultOf, RunApi, runPath } from "./run_api.js";
import { RunDriver } from "./run_driver.js";
import { HeldSessions } from "./sessions.js";
import { declarationsOf, isReadOnly, prepareTools } from "./tools.js";
import { traceHeaders } from "./trace_headers.js";
import { encodeFiles } from "./workspaces.js";

/** @import { Connection } from "./connection.js" */
/** @import { Tool } from "./tools.js" */
/** @import { AttachOptions, ExecuteOptions, Runs } from "./types/client.d.ts" */
/** @import { Run, RunDetail } from "./types/runs.d.ts" */
/** @import { RunHandlers } from "./types/tools.d.ts" */

export class RunStarter {
  #connection;
  /** Runs that this client left at a prompt, so that it has begun none of their calls. @type {Set<string>} */
  #leftAtPrompt = new Set();
  #sessions = new HeldSessions();

  /** @param {Connection} connection */
  constructor(connection) {
    this.#connection = connection;
  }

  /** @param {ExecuteOptions} options */
  async execute(options) {
    if (typeof options !== "object" || options === null) throw new TypeError("Call it as execute({ code, tools }).");

    const { tools: given, signal, onOutput, onStart, approve, clarify, ...request } = options;
    const { files, workspace, webhookUrl, traceparent, ...script } = request;
    const tools = await prepareTools(given);

    const fields = {
      webhook_url: webhookUrl,
      ...script,
      tools: tools.size > 0 ? declarationsOf(tools) : undefined,
      files: encodeFiles(files),
      workspace: typeof workspace === "object" ? workspace?.id : workspace,
    };
    const headers = { "idempotency-key": randomUUID(), ...traceHeaders(traceparent) };

    // These need the run's id at once. The request is not aborted, since without the id the run could not be cancelled.
    const waits = !signal && !onOutput && !onStart;
    const submit = () =>
      this.#connection.retrying((isRepeat) => {
        if (!isRepeat) signal?.throwIfAborted();
        const body = stringifyJson({ ...fields, wait: waits && !isRepeat });
        return this.#connection.json("POST", "/v1/runs", { body, headers })
          .catch((error) => Promise.reject(signal?.aborted ? signal.reason : error));
      }, signal);

    const handlers = { signal, onOutput, onStart, approve, clarify };
    return await this.#sessions.holding(fields, async () => await this.#finish(await submit(), tools, handlers));
  }

  /**
   * @param {string} id
   * @param {AttachOptions} options
   * @param {{ resumes?: boolean }} [how]
   */
  async attach(id, { tools: given, retry = false, ...handlers }, { resumes = false } = {}) {
    const connection = this.#connection;
    const { signal } = handlers;
    const path = runPath(id);
    const tools = await prepareTools(given);

    /** @type {RunDetail} */
    const found = await connection.get(path, signal);
    const missing = found.tool_calls?.find(({ name }) => !tools.has(name));
    if (missing) throw new TypeError(`The run is waiting for the tool ${missing.name}. Pass it in tools.`);

    const begun = this.#leftAtPrompt.delete(id) || retry ? [] : unfinishedCalls(found);
    const unknown = begun.filter((name) => tools.has(name) && !isReadOnly(tools.get(name)));

    const body = JSON.stringify({ retry, wait: false });
    const run = resumes && isFinal(found) ? await connection.json("POST", `${path}/resume`, { body, signal }) : found;
    return await this.#finish(run, tools, handlers, unknown);
  }

  /** @returns {Runs} */
  get runs() {
    const connection = this.#connection;

    return {
      list({ metadata = {}, signal, ...query } = {}) {
        const filters = Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, value]);
        const given = [...Object.entries(query), ...filters].filter(([, value]) => (value ?? null) !== null);
        return connection.get(`/v1/runs?${new URLSearchParams(given.map((pair) => pair.map(String)))}`, signal);
      },
      get: async (id) => await connection.get(runPath(id)),
      resume: (id, options = {}) => this.attach(id, options, { resumes: true }),
      cancel: async (id) => resultOf(await new RunApi(connection, id).cancel()),
      diff: async (id) => await connection.get(`${runPath(id)}/diff`),
      undo: async (id, { force = false } = {}) =>
        await connection.json("POST", `${runPath(id)}/undo`, { body: JSON.stringify({ force }) }),
      delete: async (id) => await connection.delete(runPath(id)),
    };
  }

  /**
   * @param {Run} run
   * @param {Map<string, Tool>} tools
   * @param {RunHandlers} handlers
   * @param {string[]} [unknownOutcomes]
   */
  async #finish(run, tools, handlers, unknownOutcomes) {
    try {
      return await new RunDriver(this.#connection, run, tools, handlers, unknownOutcomes).finish();
    } catch (error) {
      if (error instanceof TalariaError && error.code.endsWith("_required")) this.#leftAtPrompt.add(run.run_id);
      throw error;
    }
  }
}

/**
 * The tool of each call that an earlier client may have been given. Only a run that is waiting lists them itself.
 * @param {RunDetail} run
 */
function unfinishedCalls({ status, tool_calls = [], calls }) {
  if (status.startsWith("awaiting_")) return tool_calls.map(({ name }) => name);
  return calls.filter((call) => call.status !== "success" && call.status !== "error").map(({ tool }) => tool);
}
