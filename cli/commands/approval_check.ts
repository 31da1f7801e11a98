import { readText } from "../../runtime/config/read_text.ts";
import { MAX_FRAME_BYTES } from "../../runtime/lib/limits.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { stdout } from "../ui/output.ts";

export async function approvalCheck(flags: SharedFlags, given?: string): Promise<number> {
  await using runtime = await openRuntime(flags);

  for (const command of given === undefined ? await linesOfStdin() : [given]) {
    const { verdict, reason } = await runtime.checkCommand(command);

    if (flags.json) stdout.json({ command, verdict, reason }, { compact: true });
    else stdout.line([verdict, visible(command), visible(reason)].join("\t"));
  }
  return EXIT.success;
}

async function linesOfStdin(): Promise<string[]> {
  const text = await readText(Deno.stdin.readable, "stdin", MAX_FRAME_BYTES);
  return text.split(/\r?\n/).filter((line) => line.trim() !== "");
}
