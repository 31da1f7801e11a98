import { Command } from "commander";
import manifest from "../deno.json" with { type: "json" };
import { addAgentCommands, withHyphens } from "./commands/agent_commands.ts";
import { EXIT } from "./exit_status.ts";
import type { Handler } from "./handler.ts";
import { addSharedFlags } from "./shared_flags.ts";
import { stderr, stdout } from "./ui/output.ts";
import { UsageError } from "./usage_error.ts";

const RUN_ID = "an id from `talaria runs list`, or its start";
const SCRIPT_NAME = /^[^-].*\.(py|m?[jt]s)$/;
const SERVICE = "spotify, or nous for Nous Portal";

/** Parses the command line, runs the command, and gives its exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const [first = ""] = args;
  if (SCRIPT_NAME.test(first)) throw new UsageError(`"${first}" is not a command. Try: talaria run ${first}`);

  let status: number = EXIT.success;
  const program = buildProgram((given) => status = given);
  await program.parseAsync(withHyphens(args, program), { from: "user" });
  return status;
}

/** The tree of commands. Each one's code is loaded only when it is the one asked for. */
export function buildProgram(onStatus: (status: number) => void): Command {
  function lazily(load: () => Promise<Handler>) {
    return async function (this: Command): Promise<void> {
      const handler = await load();
      onStatus(await handler(this.optsWithGlobals<never>(), ...this.args));
    };
  }

  const program = new Command("talaria")
    .description("Runs scripts in a sandbox whose only way out is calling tools.")
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => stdout.write(text), writeErr: (text) => stderr.write(text) })
    .showHelpAfterError("Add --help to see the usage.");
  addSharedFlags(program);

  program.command("run")
    .description("run a script, streaming its output")
    .argument("<file>", "a .py, .js, .mjs, .ts or .mts file, or - for stdin")
    .option(
      "--language <name>",
      "python, javascript or typescript (default: by extension; for stdin, by fence or python)",
    )
    .option("--engine <name>", "wasm, the sandbox (default), or native, the terminal backend's own Python")
    .option("--inputs <json>", "a JSON object that the script sees as `inputs`, or @FILE")
    .option("--timeout <seconds>", "time limit (default: code_execution.timeout)")
    .option("--atomic", "unless the run succeeds, put the workspace back as it was")
    .allowExcessArguments()
    .action(lazily(async () => (await import("./commands/run.ts")).run));

  program.command("call")
    .description("call one tool and print its result as JSON")
    .argument("<tool>", "a name from `talaria tools list`")
    .argument("[json]", "the arguments, as a JSON object or @FILE")
    .action(lazily(async () => (await import("./commands/call.ts")).call));

  const tools = program.command("tools")
    .description("choose each platform's toolsets in a menu, or list the tools")
    .allowExcessArguments()
    .action(lazily(async () => (await import("./setup/tools_menu.ts")).toolsMenu));

  tools.command("list")
    .description("list the enabled tools")
    .option("--all", "include those that are not enabled")
    .allowExcessArguments(false)
    .action(lazily(async () => (await import("./commands/tools_list.ts")).toolsList));

  tools.command("schema")
    .description("print the JSON Schemas of the enabled tools")
    .argument("[name]", "only this tool")
    .allowExcessArguments(false)
    .action(lazily(async () => (await import("./commands/tools_schema.ts")).toolsSchema));

  tools.command("stubs")
    .description("write a .pyi and a .d.ts of the enabled tools, for type checkers and editors")
    .option("--out <dir>", "where to write them (default: the current folder)")
    .option("--language <name>", "only python or typescript; printed, unless --out is given")
    .allowExcessArguments(false)
    .action(lazily(async () => (await import("./commands/tools_stubs.ts")).toolsStubs));

  program.command("serve")
    .description("serve the HTTP API and the console")
    .option("--host <address>", "address to listen on (default: server.host, 127.0.0.1)")
    .option("--port <number>", "port to listen on; 0 picks a free one (default: server.port, 8642)")
    .option("--new-token", "replace the token that was made at first start")
    .action(lazily(async () => (await import("./commands/serve.ts")).serve));

  program.command("mcp")
    .description("serve execute_code to an MCP client, on stdin and stdout")
    .action(lazily(async () => (await import("./commands/mcp.ts")).mcp));

  addAgentCommands(program, lazily);

  const runs = program.command("runs").description("look at the journal, and take runs up again");

  runs.command("list")
    .description("list the latest runs")
    .option("--status <status>", "only those with this status, such as interrupted")
    .option("--limit <number>", "how many (default: 20)")
    .action(lazily(async () => (await import("./commands/runs_list.ts")).runsList));

  runs.command("show")
    .description("show a run's script, the timeline of its calls, and its output")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs_show.ts")).runsShow));

  runs.command("resume")
    .description("go on with a run that was interrupted or awaits approval")
    .argument("<id>", RUN_ID)
    .option("--retry", "make again the calls that may or may not have had their effect")
    .action(lazily(async () => (await import("./commands/runs_resume.ts")).runsResume));

  runs.command("replay")
    .description("run a script again against its journal alone, touching nothing")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs_replay.ts")).runsReplay));

  runs.command("diff")
    .description("show what a run did to files, as a unified diff")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs_diff.ts")).runsDiff));

  runs.command("undo")
    .description("put back the files that a run changed")
    .argument("<id>", RUN_ID)
    .option("--force", "overwrite files that have changed since the run")
    .action(lazily(async () => (await import("./commands/runs_undo.ts")).runsUndo));

  runs.command("cancel")
    .description("interrupt a run that is in progress or awaits approval, in whichever process it is")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs_cancel.ts")).runsCancel));

  runs.command("delete")
    .description("remove a run that has ended, and give its space back to the disk")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs_delete.ts")).runsDelete));

  const pairing = program.command("pairing").description("let Telegram accounts chat with a server, and approve");

  pairing.command("new")
    .description("print a code that pairs the account that sends it to the bot")
    .option("--chat-only", "the account may chat, but not approve")
    .action(lazily(async () => (await import("./commands/pairing.ts")).pairingNew));

  pairing.command("list")
    .description("list the paired accounts")
    .action(lazily(async () => (await import("./commands/pairing.ts")).pairingList));

  pairing.command("revoke")
    .description("shut an account out")
    .argument("<account>", "as `talaria pairing list` shows it")
    .action(lazily(async () => (await import("./commands/pairing.ts")).pairingRevoke));

  program.command("login")
    .description("log in to a service, in a browser on any machine")
    .argument("<service>", SERVICE)
    .option("--client-id <id>", "of your Spotify app (default: SPOTIFY_CLIENT_ID, or that of the last login)")
    .option("--timeout <seconds>", "how long to wait for Spotify's answer (default: 300)")
    .action(lazily(async () => (await import("./setup/login.ts")).login));

  program.command("logout")
    .description("forget the login to a service")
    .argument("<service>", SERVICE)
    .action(lazily(async () => (await import("./setup/login.ts")).logout));

  program.command("approval").description("try the approval policy").command("check")
    .description("print the verdict on a shell command, without running it")
    .argument("[command]", "the command (default: one on each line of stdin)")
    .action(lazily(async () => (await import("./commands/approval_check.ts")).approvalCheck));

  program.command("doctor")
    .description("check the set-up, and say how to mend what is wrong")
    .action(lazily(async () => (await import("./commands/doctor/mod.ts")).doctor));

  const config = program.command("config").description("read or change a setting or a secret");

  config.command("get")
    .description("print the value in effect")
    .argument("<key>", "such as terminal.timeout, or an upper-case secret")
    .action(lazily(async () => (await import("./commands/config_get.ts")).configGet));

  config.command("set")
    .description("save a value to the config file, or a secret to .env")
    .argument("<key>", "such as terminal.timeout, or an upper-case secret")
    .argument("<value>", "text, or YAML such as 30, true or [a, b]")
    .action(lazily(async () => (await import("./commands/config_set.ts")).configSet));

  return program;
}
