import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import OpenAI from "openai";
import { Talaria, ToolError } from "../../rpc/clients/typescript/mod.js";
import { modelServer } from "../support/model_server.ts";
import { scratchFolder } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";

const IMPORT = /^import .* from "(.*)";$/gm;

export const usesTypeScriptClient = ({ language, code }) =>
  language !== "python" && /\bTalaria\.start\(|\bnew Talaria\(|\btalaria\.(execute|modelTools)\(/.test(code);

/** Runs a block against a server in this process. Every run that it starts, itself or through a model, must succeed. */
export async function runWithTypeScriptClient({ code }) {
  const script = { code: 'tools.price(item="tea")' };
  await using model = modelServer([{ whole: true, calls: [["execute_code", script]] }, { whole: true, text: "Done." }]);
  await using server = await testServer();

  const connect = () => new Talaria({ url: server.url, token: server.token });
  await using talaria = connect();
  const given = {
    Talaria: { start: connect },
    ToolError,
    talaria,
    console: { log() {} },
    model: createOpenAICompatible({ name: "scripted", baseURL: model.url })("m"),
    openai: new OpenAI({ baseURL: model.url, apiKey: "key" }),
  };

  const imports = Array.from(code.matchAll(IMPORT), ([line, from]) => from === "talaria" ? "" : line).join("\n");
  const source = `${imports}\nexport default async ({ ${Object.keys(given)} }) => {{\n${code.replace(IMPORT, "")}}};`;
  await using folder = await scratchFolder({ "example.ts": source });
  await (await import(pathToFileURL(join(folder.path, "example.ts")).href)).default(given);

  assert.deepEqual((await talaria.runs.list()).runs.map(({ status }) => status), ["success"]);
}
