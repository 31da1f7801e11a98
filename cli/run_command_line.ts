import { CommanderError } from "commander";
import { ConfigError } from "../runtime/config/config_error.ts";
import { ToolError } from "../runtime/lib/errors.ts";
import { EXIT } from "./exit_status.ts";
import { stderr } from "./ui/output.ts";
import { runProgram } from "./program.ts";
import { UsageError } from "./flags.ts";

/** Runs a command, reports a user's error, and returns the exit status. */
export async function runCommandLine(args: string[]): Promise<number> {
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
