/** The public surface, as one line for each fact. A line with " needs " is a demand on users; any other is a promise. */

import { EXIT } from "../../cli/exit_status.ts";
import { builtinTools } from "../../packaging/reference/builtin_tools.ts";
import { configJsonSchema } from "../../packaging/reference/config_page.ts";
import { ERROR_CODES } from "../../runtime/lib/errors.ts";
import { PRESETS, TOOLSET_ALIASES, TOOLSETS } from "../../tools/presets.ts";
import { commandsOf, commandTree } from "../support/command_tree.ts";
import { testRuntime } from "../support/runtime.ts";
import { TOKEN } from "../support/server.ts";
import { dotenv } from "../support/stand_in.ts";
import { libraryFacts } from "./library_facts.ts";
import { inputFacts, outputFacts } from "./schema_facts.ts";

/** The routes that the OpenAPI document may leave out. */
const OTHER_PATHS = ["/", "/mcp", "/metrics", "/openapi.json"];

export async function currentFacts() {
  await using t = await testRuntime({ homeFiles: dotenv({ TALARIA_TOKEN: TOKEN }) });

  const facts = [
    ...await libraryFacts(),
    ...await httpFacts(t.runtime),
    ...commandFacts(),
    ...await toolFacts(),
    ...await scriptFacts(t),
    ...inputFacts("config yaml", configJsonSchema()).map((fact) => fact.replace("config yaml.", "config ")),
    ...ERROR_CODES.map((code) => `error ${code} exists`),
    ...[...TOOLSETS, ...Object.keys(TOOLSET_ALIASES)].map((name) => `toolset ${name} exists`),
    ...Object.entries(PRESETS).flatMap(([name, list]) => list.map((toolset) => `preset ${name} has ${toolset}`)),
  ];
  return [...new Set(facts)].sort();
}

async function toolFacts() {
  return (await builtinTools()).flatMap(({ name, toolset, aliases = {}, scriptable, input, output }) => [
    `tool ${name} is in ${toolset}`,
    ...scriptable === false ? [] : [`tool ${name} can be called by scripts`],
    ...Object.entries(aliases).map(([alias, own]) => `tool ${name} input.${alias} ${own ? `is ${own}` : "is ignored"}`),
    ...inputFacts(`tool ${name} input`, input),
    ...output ? outputFacts(`tool ${name} result`, output) : [],
  ]);
}

function commandFacts() {
  const commands = commandsOf(commandTree()).flatMap(([words, { registeredArguments, options }]) => [
    `${words} exists`,
    ...registeredArguments.flatMap(({ required }, index) => [
      `${words} takes argument ${index + 1}`,
      ...required ? [`${words} needs argument ${index + 1}`] : [],
    ]),
    ...options.flatMap(({ long, short, mandatory, required, argChoices }) => [
      `${words} ${long} takes ${required ? "a value" : "nothing"}`,
      ...short ? [`${words} ${short} is ${long}`] : [],
      ...mandatory ? [`${words} needs ${long}`] : [],
      ...(argChoices ?? []).map((choice) => `${words} ${long} takes "${choice}"`),
    ]),
  ]);
  const statuses = Object.entries(EXIT).map(([name, status]) => `talaria exits with ${status} on ${name}`);
  return [...commands, ...statuses].map((fact) => `cli ${fact}`);
}

async function httpFacts(runtime) {
  const ask = (method, path) =>
    runtime.fetch(new Request(`http://127.0.0.1${path}`, { method, headers: { authorization: `Bearer ${TOKEN}` } }));
  const { paths, components } = await (await ask("GET", "/openapi.json")).json();

  // A named schema is spelled out in place, so that its name is free to change.
  const inlined = (schema, within = []) =>
    JSON.parse(JSON.stringify(schema), (_, value) => {
      const name = value?.$ref?.split("/").at(-1);
      return name && !within.includes(name) ? inlined(components.schemas[name], [...within, name]) : value;
    });
  const bodies = (subject, { content = {} } = {}, factsOf) =>
    Object.entries(content).flatMap(([type, { schema = {} }]) => [
      `${subject} can be ${type}`,
      ...type === "application/json" ? factsOf(subject, inlined(schema)) : [],
    ]);

  const facts = Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, { operationId, parameters = [], requestBody, responses }]) => {
      const route = `${method.toUpperCase()} ${path}`;
      return [
        `${route} is ${operationId}`,
        ...parameters.filter((parameter) => parameter.in !== "path").flatMap(({ name, required, schema, ...rest }) => [
          ...required ? [`${route} needs ${name}`] : [],
          ...inputFacts(`${route} ${rest.in}.${name}`, schema),
        ]),
        ...bodies(`${route} body`, requestBody, inputFacts),
        ...Object.entries(responses).flatMap(([status, answer]) =>
          bodies(status === "default" ? "refusal" : `${route} ${status}`, answer, outputFacts)
        ),
      ];
    })
  );

  for (const path of OTHER_PATHS) {
    const methods = (await ask("PATCH", path)).headers.get("allow")?.split(", ") ?? [];
    facts.push(...methods.map((method) => `${method} ${path} exists`));
  }
  return facts.map((fact) => `http ${fact}`);
}

async function scriptFacts({ python, js }) {
  const runs = {
    "python global": await python(`
import builtins
[f"{name} exists" for name, value in {**vars(builtins), **globals()}.items()
 if name in ("tools", "inputs", "ToolError") or str(getattr(value, "__module__", "")).startswith("talaria")]`),
    "python hermes_tools": await python(`
import hermes_tools, inspect
[f"{name}({position + 1}) is {parameter}" for name in hermes_tools.__all__
 for position, parameter in enumerate(inspect.signature(getattr(hermes_tools, name)).parameters)]`),
    "javascript global": await js(`
Object.getOwnPropertyNames(globalThis).filter((name) => !name.startsWith("__")).map((name) => name + " exists")`),
  };

  return Object.entries(runs).flatMap(([subject, { result, error }]) => {
    if (error) throw new Error(`${subject}: ${JSON.stringify(error)}`);
    return result.map((fact) => `script ${subject} ${fact}`);
  });
}
