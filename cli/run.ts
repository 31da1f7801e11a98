import { timeoutSeconds } from "../runtime/runs/config.ts";
import { exitStatusOf } from "./exit_status.ts";
import { Interruption } from "./interruption.ts";
import { openRuntime } from "./open_runtime.ts";
import { stdout } from "./output.ts";
import { parseJsonObject } from "./parse_json_object.ts";
import { readScript } from "./read_script.ts";
import { RunPrinter } from "./run_printer.ts";
import type { SharedFlags } from "./shared_flags.ts";
import { UsageError } from "./usage_error.ts";

interface RunFlags extends SharedFlags {
  language?: string;
  inputs?: string;
  timeout?: string;
}

export async function run(flags: RunFlags, file: string): Promise<number> {
  const inputs = flags.inputs === undefined ? undefined : parseJsonObject(flags.inputs, "--inputs");
  const timeout = flags.timeout === undefined ? undefined : parseSeconds(flags.timeout);
  const script = await readScript(file, flags.language);

  using interruption = new Interruption();
  await using runtime = await openRuntime(flags);

  const printer = flags.json ? undefined : new RunPrinter(() => interruption.abort());
  const result = await runtime.execute({
    ...script,
    inputs,
    timeout,
    signal: interruption.signal,
    onOutput: printer?.print,
  });

  if (printer) printer.finish(result);
  else stdout.json(result, { compact: true });
  return exitStatusOf(result.status);
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (timeoutSeconds.safeParse(seconds).success) return seconds;

  throw new UsageError(`--timeout takes seconds, above 0 and at most ${timeoutSeconds.maxValue}, not "${text}".`);
}
