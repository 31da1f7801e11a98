import { join, resolve } from "node:path";
import type { Runtime, ToolInfo } from "../../mod.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { pythonStubs } from "../../runtime/tool/stubs/python_stubs.ts";
import { typescriptStubs } from "../../runtime/tool/stubs/typescript_stubs.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { languageNamed } from "../read_input.ts";
import { formatTable } from "../ui/format.ts";
import { stderr, stdout } from "../ui/output.ts";
import { sandboxFindings } from "./doctor/check_backend.ts";

export async function toolsList(flags: SharedFlags & { all?: boolean }): Promise<number> {
  await using runtime = await openRuntime(flags);
  await runtime.discoverTools({ all: flags.all });
  const tools = runtime.listTools({ all: flags.all });

  if (flags.json) {
    stdout.json(tools, { compact: true });
  } else if (tools.length === 0) {
    stderr.line(whyNoTools(runtime));
  } else {
    const rows = tools.map((tool) => [tool.name, tool.toolset, tool.effects.join(", ") || "none", stateOf(tool)]);
    stdout.line(formatTable([["TOOL", "TOOLSET", "EFFECTS", "STATE"], ...rows]));

    const processes = Object.entries(runtime.permissions()).map(([name, flags]) => [name, flags.join(" ") || "none"]);
    stdout.line(`\n${formatTable([["PROCESS", "DENO PERMISSIONS"], ...processes])}`);

    const findings = tools.some(({ name, enabled }) => name === "terminal" && enabled)
      ? await sandboxFindings(runtime)
      : [];
    if (findings.length > 0) {
      stdout.line(`\n${["COMMAND SANDBOX", ...findings.map(({ detail }) => detail)].join("\n")}`);
    }
  }
  return EXIT.success;
}

function whyNoTools(runtime: Runtime): string {
  const waiting = runtime.listToolsets().filter(({ pending }) => pending).map(({ name }) => name);

  return waiting.length > 0
    ? `No tool can be listed, because these MCP servers have not given their tools: ${waiting.join(", ")}.`
    : "No tool is enabled. Add --all to see them all, and choose some with --toolsets.";
}

function stateOf(tool: ToolInfo): string {
  if (!tool.enabled) return "not enabled";
  return tool.available ? "ready" : `unavailable: ${tool.unavailable}`;
}

export async function toolsSchema(flags: SharedFlags, name?: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  await runtime.discoverTools();
  const schemas = runtime.toolSchemas();

  const wanted = name === undefined ? schemas : schemas.find((schema) => schema.name === name);
  if (!wanted) throw new UsageError(whyMissing(runtime, name ?? ""));

  stdout.json(wanted, { compact: flags.json });
  return EXIT.success;
}

function whyMissing(runtime: Runtime, name: string): string {
  const tools = runtime.listTools({ all: true });
  const tool = tools.find((tool) => tool.name === name);

  if (tool?.enabled) return `${name} is unavailable. ${tool.unavailable}`;
  if (tool) return `${name} is not enabled. Add --toolsets ${tool.toolset}.`;

  const similar = nearest(name, tools.map((tool) => tool.name));
  return `There is no tool "${name}". The nearest are: ${similar.join(", ")}.`;
}

const PYTHON = { file: "talaria_tools.pyi", render: pythonStubs };
const TYPESCRIPT = { file: "talaria_tools.d.ts", render: typescriptStubs };
const BY_LANGUAGE = { python: PYTHON, javascript: TYPESCRIPT, typescript: TYPESCRIPT };

export async function toolsStubs(flags: SharedFlags & { out?: string; language?: string }): Promise<number> {
  const kinds = flags.language === undefined ? [PYTHON, TYPESCRIPT] : [BY_LANGUAGE[languageNamed(flags.language)]];

  await using runtime = await openRuntime(flags);
  await runtime.discoverTools();
  const schemas = runtime.toolSchemas({ forScripts: true });
  const stubs = kinds.map(({ file, render }) => ({ file, text: render(schemas) }));

  if (flags.language !== undefined && flags.out === undefined) {
    for (const stub of stubs) {
      if (flags.json) stdout.json(stub, { compact: true });
      else stdout.write(stub.text);
    }
    return EXIT.success;
  }

  const files = await Promise.all(stubs.map(({ file, text }) => save(resolve(flags.out ?? "."), file, text)));
  if (flags.json) stdout.json({ files }, { compact: true });
  else stdout.line(files.join("\n"));
  return EXIT.success;
}

async function save(folder: string, file: string, text: string): Promise<string> {
  const path = join(folder, file);

  try {
    await Deno.mkdir(folder, { recursive: true });
    await Deno.writeTextFile(path, text);
    return path;
  } catch (cause) {
    throw new UsageError(`Cannot write ${path}: ${messageOf(cause)}. Choose another folder with --out.`, { cause });
  }
}
