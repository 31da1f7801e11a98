import { EXIT } from "../exit_status.ts";
import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr } from "../ui/output.ts";

export async function mcp(flags: SharedFlags): Promise<number> {
  using interruption = new Interruption();

  // Questions go to the client, whose terminal this may be.
  await using runtime = await openRuntime(flags, { prompts: false });
  if (Deno.stdin.isTerminal()) stderr.line("This speaks MCP on stdin and stdout. Have an MCP client start it.");

  await runtime.serveMcp({ signal: interruption.signal });
  return EXIT.success;
}
