// @ts-check

/** `execute_code`, over the caller's functions, in the form that each model SDK takes. */

import { randomUUID } from "node:crypto";
import { isFromCallback } from "./callbacks.js";
import { hasStatus, messageOf } from "./errors.js";
import { parseJson, stringifyJson } from "./json.js";
import { aiSdkAdapter, anthropicAdapter, openAiAdapter, openAiResponsesAdapter } from "./model_sdks.js";
import { runPath } from "./run_api.js";
import { declarationsOf, prepareTools } from "./tools.js";
import { createWorkspaces } from "./workspaces.js";

/** @import { Connection } from "./connection.js" */
/** @import { RunStarter } from "./runs.js" */
/** @import { ExecuteOptions, ModelToolsOptions } from "./types/client.d.ts" */
/** @import { ModelResult, ModelTools, ToolSchema } from "./types/model_tools.d.ts" */

/** The statuses for a request that the model got wrong, and can correct. */
const MISTAKES = [400, 403, 413, 422, 424];

const NO_IMAGES = "The images are not attached, so you cannot see them. Print the figures that you need instead.";

/**
 * @param {Connection} connection
 * @param {RunStarter} starter
 * @param {ModelToolsOptions} options
 * @returns {Promise<ModelTools>}
 */
export async function createModelTools(connection, starter, { images: sendsImages = true, onRun, ...options }) {
  const body = stringifyJson({ tools: declarationsOf(await prepareTools(options.tools)), toolsets: options.toolsets });
  const described = await connection.retrying(() => connection.json("POST", "/v1/tools/describe", { body }));
  const schema = withLanguage(described, options.language);
  const execute = await scriptRunner(connection, starter, options);
  const fields = Object.keys(schema.input_schema.properties ?? {});
  // Models all choose names such as "main", and two users' agents must not share variables.
  const sessionPrefix = `${randomUUID().slice(-12)}:`;

  /**
   * @param {string} runId
   * @returns {Promise<ModelResult>}
   */
  async function viewOf(runId) {
    const { content, failed, images } = await connection.get(`${runPath(runId)}/model_view`);
    if (sendsImages || images.length === 0) return { content, failed, images };
    return { content: `${content.slice(0, -1)},"images_note":"${NO_IMAGES}"}`, failed, images: [] };
  }

  /** @type {ModelTools["call"]} */
  async function call(name, args, { signal: given } = {}) {
    const signal = given && options.signal ? AbortSignal.any([given, options.signal]) : given ?? options.signal;
    if (name !== schema.name) {
      return failure("unknown_tool", `Call ${schema.name}, and use other tools from its script.`);
    }

    let script;
    try {
      script = typeof args === "string" ? parseJson(args) : args;
      // A number such as 1e999 is read as Infinity, which cannot be sent.
      stringifyJson(script);
    } catch (error) {
      return failure("invalid_arguments", `The arguments are not valid JSON: ${messageOf(error)}`);
    }

    // The workspace, the toolsets and the like are for the program to choose.
    const entries = Object.entries(Object(script)).filter(([, value]) => value !== null && value !== "");
    const [unknown] = entries.find(([field]) => !fields.includes(field)) ?? [];
    if (unknown) return failure("invalid_arguments", `There is no argument ${unknown}. Use ${fields.join(", ")}.`);

    // With nobody to ask, the call fails in the script, and the model can go on without it.
    const { approve = () => /** @type {const} */ ("deny"), clarify = () => null } = options;
    const chosen = Object.fromEntries([
      ...entries.map(([field, value]) => [field, field === "session" ? sessionPrefix + value : value]),
      ...Object.entries(options).filter(([, value]) => value !== undefined),
    ]);
    const { inputs } = Object(script);
    const isRecord = typeof inputs === "object" && !Array.isArray(inputs);
    if (options.inputs && isRecord) chosen.inputs = { ...inputs, ...options.inputs };

    let run;
    try {
      run = await execute({ code: "", ...chosen, approve, clarify, signal });
    } catch (error) {
      if (!hasStatus(error, ...MISTAKES) || isFromCallback(error)) throw error;
      if (!error.runId) return failure(error.code, error.message);

      // The token may not answer approvals, even to deny them.
      if (error.status === 403 && options.approve) throw error;
      await starter.runs.cancel(error.runId);
      return error.status === 403
        ? failure("denied", "The script was stopped at a call that needs approval, and there is nobody to ask.")
        : failure(error.code, error.message);
    }

    await onRun?.(run);
    signal?.throwIfAborted();
    return await viewOf(run.run_id);
  }

  /** @param {string} runId */
  const imagesOf = (runId) =>
    viewOf(runId).then(({ images }) => images, (error) => hasStatus(error, 404) ? [] : Promise.reject(error));

  return {
    call,
    ...aiSdkAdapter(schema, call, imagesOf),
    ...openAiAdapter(schema, call),
    ...openAiResponsesAdapter(schema, call),
    ...anthropicAdapter(schema, call),
  };
}

/**
 * Tells the model of a language that the program has chosen, since that overrides its own choice.
 * @param {ToolSchema} schema
 * @param {string} [language]
 * @returns {ToolSchema}
 */
function withLanguage(schema, language) {
  if (!language) return schema;

  const { name, description, input_schema } = schema;
  const properties = { ...input_schema.properties, language: { type: "string", enum: [language] } };
  return {
    name,
    description: `Write every script in ${language}. ${description}`,
    input_schema: { ...input_schema, properties },
  };
}

/**
 * With `files`, all scripts get one workspace. If each had its own, it would lose the earlier ones' files and sessions.
 * @param {Connection} connection
 * @param {RunStarter} starter
 * @param {Pick<ExecuteOptions, "files" | "workspace">} options
 * @returns {Promise<RunStarter["execute"]>}
 */
async function scriptRunner(connection, starter, { files, workspace: given }) {
  if (!files || given) return (request) => starter.execute(request);

  const create = () => createWorkspaces(connection).create({ files });
  let workspace = await create();

  return async (request) => {
    const execute = () => starter.execute({ ...request, files: undefined, workspace });
    const used = workspace;
    try {
      return await execute();
    } catch (error) {
      if (!hasStatus(error, 404) || Object(error).runId) throw error;

      // It has expired. A parallel call may be replacing it too.
      const created = await create();
      if (workspace === used) workspace = created;
      return await execute();
    }
  };
}

/**
 * @param {string} error_code
 * @param {string} error
 * @returns {ModelResult}
 */
function failure(error_code, error) {
  return { content: JSON.stringify({ error, error_code }), failed: true, images: [] };
}
