// @ts-check

/** Starting runs, taking them over, and the records of them. */

import { randomUUID } from "node:crypto";
import { isFromCallback } from "./callbacks.js";
import { TalariaError } from "./errors.js";
import { entriesOf, stringifyJson } from "./json.js";
import { isFinal, resultOf, RunApi, runPath } from "./run_api.js";
import { RunDriver } from "./run_driver.js";
import { HeldSessions } from "./sessions.js";
import { declarationsOf, isReadOnly, prepareTools } from "./tools.js";
import { traceHeaders } from "./trace_headers.js";
import { encodeFiles, workspaceIdOf } from "./workspaces.js";

/** @import { Connection } from "./connection.js" */
/** @import { Attachment } from "./run_api.js" */
/** @import { Tool } from "./tools.js" */
/** @import { AttachOptions, ExecuteOptions, Runs } from "./types/client.d.ts" */
/** @import { Run, RunDetail } from "./types/runs.d.ts" */
/** @import { RunHandlers } from "./types/tools.d.ts" */

export class RunStarter {
  #connection;
  /**
   * Runs that this client left at a prompt, so that it has begun none of their calls.
   * @type {Map<string, Attachment>}
   */
  #leftAtPrompt = new Map();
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
      workspace: workspaceIdOf(workspace),
    };
    const clientId = randomUUID();
    const headers = { "idempotency-key": randomUUID(), "talaria-client-id": clientId, ...traceHeaders(traceparent) };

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
    const run = async () => await this.#finish(await submit(), tools, handlers, { clientId });
    return await this.#sessions.holding(fields, run);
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

    checkTools(await connection.get(path, signal), tools, resumes);

    const clientId = randomUUID();
    const attach = () => connection.json("POST", `${path}/attach`, { body: `{"client_id":"${clientId}"}`, signal });
    const { previous_client_id: previous } = await connection.retrying(attach, signal);
    const left = this.#leftAtPrompt.get(id);
    this.#leftAtPrompt.delete(id);

    /** @type {RunDetail} */
    const found = await connection.get(path, signal);
    const wasOnlyOurs = left && (previous ?? left.clientId) === left.clientId;
    // A resumed run can stop at a prompt before it lists a call that an earlier process began.
    const begun = wasOnlyOurs ? left.unknownOutcomes ?? [] : unfinishedCalls(found);
    const unknownOutcomes = retry ? [] : begun.filter((name) => tools.has(name) && !isReadOnly(tools.get(name)));

    const body = JSON.stringify({ retry, wait: false });
    const run = resumes && isFinal(found) ? await connection.json("POST", `${path}/resume`, { body, signal }) : found;
    return await this.#finish(run, tools, handlers, { clientId, unknownOutcomes });
  }

  /** @returns {Runs} */
  get runs() {
    const connection = this.#connection;

    return {
      async list({ metadata = {}, signal, ...query } = {}) {
        const filters = entriesOf(metadata, "metadata").map(([key, value]) => [`metadata.${key}`, value]);
        const given = [...Object.entries(query), ...filters].filter(([, value]) => (value ?? null) !== null);
        return await connection.get(`/v1/runs?${new URLSearchParams(given.map((pair) => pair.map(String)))}`, signal);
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
   * @param {Attachment} attachment
   */
  async #finish(run, tools, handlers, attachment) {
    try {
      return await new RunDriver(this.#connection, run, tools, handlers, attachment).finish();
    } catch (error) {
      if (error instanceof TalariaError && error.code.endsWith("_required") && !isFromCallback(error)) {
        this.#leftAtPrompt.set(run.run_id, attachment);
      }
      throw error;
    }
  }
}

/**
 * Throws if a run that will go on has a tool that was not passed. Its calls would fail, and that cannot be undone.
 * @param {RunDetail} run
 * @param {Map<string, Tool>} tools
 * @param {boolean} resumes
 */
function checkTools(run, tools, resumes) {
  const goesOn = !isFinal(run) || (run.resumable && (resumes || (run.status === "interrupted" && !run.cancelled)));
  const missing = goesOn && run.caller_tools?.find((name) => !tools.has(name));
  if (missing) throw new TypeError(`The run was started with the tool ${missing}. Pass it in tools.`);
}

/**
 * The tool of each call that an earlier client may have been given. Only a run that is waiting lists them itself.
 * @param {RunDetail} run
 */
function unfinishedCalls({ status, tool_calls = [], calls }) {
  if (status.startsWith("awaiting_")) return tool_calls.map(({ name }) => name);
  return calls.filter((call) => call.status !== "success" && call.status !== "error").map(({ tool }) => tool);
}
