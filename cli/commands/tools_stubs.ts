import { join, resolve } from "node:path";
import { messageOf } from "../../runtime/lib/errors.ts";
import { pythonStubs } from "../../runtime/tool/stubs/python_stubs.ts";
import { typescriptStubs } from "../../runtime/tool/stubs/typescript_stubs.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stdout } from "../ui/output.ts";
import { UsageError } from "../usage_error.ts";
import { languageNamed } from "./read_script.ts";

interface StubsFlags extends SharedFlags {
  out?: string;
  language?: string;
}

const PYTHON = { file: "talaria_tools.pyi", render: pythonStubs };
const TYPESCRIPT = { file: "talaria_tools.d.ts", render: typescriptStubs };
const BY_LANGUAGE = { python: PYTHON, javascript: TYPESCRIPT, typescript: TYPESCRIPT };

export async function toolsStubs(flags: StubsFlags): Promise<number> {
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
