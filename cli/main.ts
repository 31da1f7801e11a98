import "./head_start.ts";
import { CommanderError } from "commander";
// Imported eagerly: nearly every command needs it, and a lazy import costs a millisecond for each package import in it.
import "../mod.ts";
import { ConfigError } from "../runtime/config/config_error.ts";
import { ToolError } from "../runtime/lib/errors.ts";
import { EXIT } from "./exit_status.ts";
import { stderr } from "./ui/output.ts";
import { runProgram } from "./program.ts";
import { UsageError } from "./flags.ts";

async function main(args: string[]): Promise<number> {
  try {
    return await runProgram(args);
  } catch (error) {
    // Commander has printed its own message, or the help that was asked for.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
    if (!(error instanceof UsageError || error instanceof ConfigError || error instanceof ToolError)) throw error;

    stderr.line(`error: ${error.message}`);
    return error instanceof ToolError ? EXIT.error : EXIT.usage;
  }
}

Deno.exit(await main(Deno.args));
