import { decodeText } from "../runtime/config/decode_text.ts";
import { visible } from "../runtime/visible.ts";
import { EXIT } from "./exit_status.ts";
import { openRuntime } from "./open_runtime.ts";
import { stdout } from "./output.ts";
import type { SharedFlags } from "./shared_flags.ts";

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
  const text = decodeText(await new Response(Deno.stdin.readable).bytes(), "The input");
  return text.split(/\r?\n/).filter((line) => line.trim() !== "");
}
