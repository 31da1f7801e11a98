import { EXIT } from "../exit_status.ts";
import { parseInteger, type SharedFlags } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import { stderr, stdout } from "../ui/output.ts";

interface ServeFlags extends SharedFlags {
  host?: string;
  port?: string;
  newToken?: boolean;
}

export async function serve(flags: ServeFlags): Promise<number> {
  const port = parseInteger(flags.port, "--port", { min: 0, max: 65_535 });

  using interruption = new Interruption();
  const stopped = new Promise((resolve) => interruption.signal.addEventListener("abort", resolve));

  // Questions go to the API's clients, not to whoever is at this terminal.
  await using runtime = await openRuntime(flags, { prompts: false });
  await using server = await runtime.serve({ host: flags.host, port, newToken: flags.newToken });
  stdout.line(`listening on ${server.url}`);

  await stopped;
  stderr.line("Stopping once the runs in progress have ended. Press Ctrl-C again to stop at once.");
  return EXIT.success;
}

export async function mcp(flags: SharedFlags): Promise<number> {
  using interruption = new Interruption();

  // Prompts go to the MCP client, which may be using this terminal itself.
  await using runtime = await openRuntime(flags, { prompts: false });
  if (Deno.stdin.isTerminal()) stderr.line("This speaks MCP on stdin and stdout. Have an MCP client start it.");

  await runtime.serveMcp({ signal: interruption.signal });
  return EXIT.success;
}
