import { timeoutSeconds } from "../../runtime/config/timeout_seconds.ts";
import { unfence } from "../../runtime/runs/language.ts";
import { ENGINES } from "../../runtime/runs/script.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { FOR_ONE_SCRIPT, openRuntime } from "../open_runtime.ts";
import { readJsonObject, readScript } from "../read_input.ts";
import { scriptWarnings } from "../script_warnings.ts";
import { followRun } from "../ui/follow_run.ts";
import { warn } from "../ui/output.ts";

interface RunFlags extends SharedFlags {
  language?: string;
  engine?: string;
  packages?: string[];
  inputs?: string;
  timeout?: string;
  atomic?: boolean;
  metadata?: Record<string, string>;
}

export async function run(flags: RunFlags, file: string, extra?: string): Promise<number> {
  if (extra !== undefined) {
    throw new UsageError(
      `A script takes no arguments, such as "${extra}". Give it data with --inputs, or a folder with --workspace.`,
    );
  }

  if (file === "-" && flags.inputs === "@-") {
    throw new UsageError("The script and --inputs cannot both come from stdin. Put one of them in a file.");
  }

  const inputs = flags.inputs === undefined ? undefined : await readJsonObject(flags.inputs, "--inputs");
  const timeout = flags.timeout === undefined ? undefined : parseSeconds(flags.timeout);
  const engine = flags.engine === undefined ? undefined : engineNamed(flags.engine);
  const { atomic, packages, metadata } = flags;
  const script = await readScript(file, flags.language);
  scriptWarnings(file, script.code, flags.workspace).forEach(warn);

  using interruption = new Interruption();
  await using runtime = await openRuntime(flags, {
    config: FOR_ONE_SCRIPT,
    warm: engine === "native" ? undefined : unfence(script.code, script.language).language,
  });

  return await followRun(
    (listeners) => runtime.execute({ ...script, engine, inputs, timeout, atomic, packages, metadata, ...listeners }),
    runtime.runs,
    interruption,
    flags,
  );
}

function engineNamed(given: string): typeof ENGINES[number] {
  const engine = ENGINES.find((name) => name === given);
  if (engine) return engine;

  throw new UsageError(`--engine takes one of ${ENGINES.join(", ")}, not "${given}".`);
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (timeoutSeconds.safeParse(seconds).success) return seconds;

  throw new UsageError(`--timeout takes seconds, above 0 and at most ${timeoutSeconds.maxValue}, not "${text}".`);
}
