import { timeoutSeconds } from "../../runtime/config/timeout_seconds.ts";
import { unlessThrown } from "../../runtime/lib/errors.ts";
import { INVOCATION, type Invocation } from "../../runtime/runs/invocation.ts";
import { unfence } from "../../runtime/runs/language.ts";
import { ENGINES } from "../../runtime/runs/script.ts";
import { partReader } from "../../runtime/runs/stdin.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { FOR_ONE_SCRIPT, openRuntime } from "../open_runtime.ts";
import { readJsonObject, readScript } from "../read_input.ts";
import { followRun } from "../ui/follow_run.ts";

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
  const script = { ...await readScript(file, flags.language), [INVOCATION]: invocationOf(file, flags) };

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

function invocationOf(file: string, { inputs }: RunFlags): Invocation {
  if (file === "-") return {};

  // The script may come from a pipe, as in `<(…)`. What is typed at a terminal is for prompts.
  const path = unlessThrown(() => Deno.statSync(file).isFile ? Deno.realPathSync(file) : undefined);
  return { path, readStdin: inputs === "@-" || Deno.stdin.isTerminal() ? undefined : partReader(Deno.stdin) };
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
