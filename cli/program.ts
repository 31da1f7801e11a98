import { Command, Option } from "commander";
import manifest from "../deno.json" with { type: "json" };
import { REASONING_EFFORTS } from "../runtime/apps/agent/model.ts";
import { FORMATS } from "../runtime/apps/batch/output/trajectory.ts";
import { fetchBase } from "../runtime/extras/mod.ts";
import { addBatchesCommands } from "./batches_program.ts";
import { EXIT } from "./exit_status.ts";
import { addLabel, addNames, addSharedFlags, UsageError, withLiteralValue } from "./flags.ts";
import type { Handler, Lazily } from "./handler.ts";
import { withHermesFlags, withHyphens } from "./hermes_flags.ts";
import { checkToolsetsFlag, withRowFlags } from "./row_flags.ts";
import { printNotice, stderr, stdout } from "./ui/output.ts";

const RUN_ID = "an id from `talaria runs list`, or its start";
const LANGUAGE = "python, javascript or typescript (default: by extension; for stdin, by fence or python)";
const SCRIPT_NAME = /^[^-].*\.(py|[cm]?[jt]s)$/;
const SERVICE = "the name of an MCP server, spotify, or nous for Nous Portal";
const PROVIDER = "openrouter, openai, anthropic, xai, nous or custom";

/** Parses the command line, runs the command, and returns its exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const [first = ""] = args;
  if (SCRIPT_NAME.test(first)) throw new UsageError(`"${first}" is not a command. Try: talaria run ${first}`);

  let status: number = EXIT.success;
  const program = buildProgram((given) => status = given);
  await program.parseAsync(withHyphens(withLiteralValue(args, program), program), { from: "user" });
  return status;
}

/** The tree of commands. Each one's code is loaded only when it is the one asked for. */
export function buildProgram(onStatus: (status: number) => void): Command {
  function lazily(load: () => Promise<Handler>) {
    return async function (this: Command): Promise<void> {
      if (this.name() !== "install-extras") await fetchBase(printNotice);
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
    .argument("<file>", "a .py, .js, .mjs, .cjs, .ts or .mts file, or - for stdin")
    .option("--language <name>", LANGUAGE)
    .option("--engine <name>", "auto (default); wasm, the sandbox; or native, the terminal backend's own Python")
    .option("--packages <requirements...>", "packages to install, besides the well-known ones that it imports")
    .option("--inputs <json>", "a JSON object that the script sees as `inputs`, or @FILE")
    .option("--timeout <seconds>", "time limit (default: code_execution.timeout)")
    .option("--atomic", "unless the run succeeds, put the workspace back as it was")
    .option("--metadata <key=value>", "a label to find the run by; repeat it for more", addLabel)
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
    .action(lazily(async () => (await import("./commands/tools.ts")).toolsList));

  tools.command("schema")
    .description("print the JSON Schemas of the enabled tools")
    .argument("[name]", "only this tool")
    .allowExcessArguments(false)
    .action(lazily(async () => (await import("./commands/tools.ts")).toolsSchema));

  tools.command("stubs")
    .description("write a .pyi and a .d.ts of the enabled tools, for type checkers and editors")
    .option("--out <dir>", "where to write them (default: the current folder)")
    .option("--language <name>", "only python or typescript; printed, unless --out is given")
    .allowExcessArguments(false)
    .action(lazily(async () => (await import("./commands/tools.ts")).toolsStubs));

  program.command("serve")
    .description("serve the HTTP API and the console")
    .option("--host <address>", "address to listen on (default: server.host, 127.0.0.1)")
    .option("--port <number>", "port to listen on; 0 picks a free one (default: server.port, 8642)")
    .option("--new-token", "replace the token that was made at first start")
    .addOption(checkToolsetsFlag())
    .addOption(new Option("--private", "serve the parent process, and end with it").conflicts(["host", "newToken"]))
    .action(lazily(async () => (await import("./commands/serve.ts")).serve));

  program.command("mcp")
    .description("serve execute_code to an MCP client, on stdin and stdout")
    .action(lazily(async () => (await import("./commands/serve.ts")).mcp));

  addAgentCommands(program, lazily);
  addBatchesCommands(program, lazily);

  const runs = program.command("runs").description("look at the journal, and take runs up again");

  runs.command("list")
    .description("list the latest runs")
    .option("--status <status>", "only those with this status, such as interrupted")
    .option("--metadata <key=value>", "only those with this label; repeat it for more", addLabel)
    .option("--search <text>", "only those whose title has this text, or whose id starts with it")
    .option("--limit <number>", "how many (default: 20)")
    .action(lazily(async () => (await import("./commands/runs.ts")).runsList));

  runs.command("show")
    .description("show a run's script, the timeline of its calls, and its output")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs.ts")).runsShow));

  runs.command("resume")
    .description("go on with a run that was interrupted or awaits approval")
    .argument("<id>", RUN_ID)
    .option("--retry", "make again the calls that may or may not have had their effect")
    .action(lazily(async () => (await import("./commands/runs.ts")).runsResume));

  runs.command("replay")
    .description("run a script again against its journal alone, touching nothing")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs.ts")).runsReplay));

  runs.command("diff")
    .description("show what a run did to files, as a unified diff")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs.ts")).runsDiff));

  runs.command("undo")
    .description("put back the files that a run changed")
    .argument("<id>", RUN_ID)
    .option("--force", "overwrite files that have changed since the run")
    .action(lazily(async () => (await import("./commands/runs.ts")).runsUndo));

  runs.command("cancel")
    .description("interrupt a run that is in progress or awaits approval, in whichever process it is")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs.ts")).runsCancel));

  runs.command("delete")
    .description("remove a run that has ended, and give its space back to the disk")
    .argument("<id>", RUN_ID)
    .action(lazily(async () => (await import("./commands/runs.ts")).runsDelete));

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
    .option("--timeout <seconds>", "how long to wait for the browser's answer (default: 300)")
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
    .option("--live", "also make one cheap request to each service that is set up or needs no key")
    .option("--timeout <seconds>", "with --live, how long each service may take (default: 60)")
    .option("--url <url>", "with --live, the page that web_extract reads (default: https://example.com/)")
    .option("--queue <url>", "with --live, a Redis or Valkey server to check too")
    .action(lazily(async () => (await import("./commands/doctor/mod.ts")).doctor));

  program.command("install-extras")
    .description("fetch the packages of optional features now, instead of on first use")
    .argument("[names...]", "the extras to fetch (default: all)")
    .option("--list", "only show the extras, and which are fetched")
    .action(lazily(async () => (await import("./commands/install_extras.ts")).installExtras));

  const config = program.command("config").description("read or change a setting or a secret");

  config.command("get")
    .description("print the value in effect")
    .argument("<key>", "such as terminal.timeout, or an upper-case secret")
    .action(lazily(async () => (await import("./commands/config.ts")).configGet));

  config.command("set")
    .description("save a value to the config file, or a secret to .env")
    .argument("<key>", "such as terminal.timeout, or an upper-case secret")
    .argument("<value>", "text, or YAML such as 30, true or [a, b]")
    .action(lazily(async () => (await import("./commands/config.ts")).configSet));

  return program;
}

function addAgentCommands(program: Command, lazily: Lazily): void {
  withModelFlags(program.command("chat"))
    .description("talk to a model that has the tools")
    .option("-q, --query <prompt>", "say one thing, print the answer and exit; - reads it from stdin")
    .option("-r, --resume <id>", "go on with a stored chat")
    .option("-c, --continue", "go on with the latest chat")
    .option("--list", "list the stored chats")
    .option("--max-turns <number>", "the most model calls for one message (default: agent.max_turns, 90)")
    .action(lazily(async () => (await import("./commands/chat.ts")).chat));

  program.command("model")
    .description("choose the model: in a menu, or by its name")
    .argument("[name]", "as its provider spells it")
    .option("--provider <name>", PROVIDER)
    .option("--base-url <url>", "an OpenAI-compatible or Anthropic endpoint")
    .option("--login", "log in to Nous Portal, for its models and the Tool Gateway")
    .addOption(new Option("--logout", "forget the login to Nous Portal").conflicts("login"))
    .action(lazily(async () => (await import("./setup/model.ts")).model));

  const batch = program.command("batch")
    .description("run a dataset of prompts, and save the trajectories")
    .argument("[dataset]", "JSON Lines, or one JSON array")
    .option("--out <dir>", "where trajectories.jsonl and statistics.json go")
    .option("--concurrency <number>", "rows under way at once (default: 4, or 256 with --queue)")
    .option("--resume", "go on with what is in that folder")
    .option("--accept-change <settings>", "resume although these settings have changed", addNames)
    .option("--queue <url>", "have workers run the rows, through this Redis or Valkey server")
    .addOption(new Option("--format <name>", "of each line (default: sharegpt)").choices(FORMATS))
    .option("--max-turns <number>", "the most model calls for one answer (default: 10)")
    .option("--max-samples <number>", "only the first rows")
    .option("--samples <number>", "how many times to run each row (default: 1)")
    .option("--pass-threshold <reward>", "the least reward that passes, for pass@k (default: 1)")
    .option("--temperature <number>", "default: the model's own")
    .option("--logprobs", "save the ids and log probabilities of the sampled tokens")
    .option("--distribution <name>", "draw each row's toolsets: a name, or chances such as file=90,terminal=50")
    .option("--seed <number>", "of those draws (default: 0)")
    .option("--list-distributions", "print the distributions, and run nothing")
    .option("--compact", "summarise a conversation that nears the model's context")
    .option("--require-reasoning", "set aside the rows in which the model never reasoned")
    .option("--ephemeral-system-prompt <text>", "added to the system prompt, and not saved")
    .option("--prefill-messages-file <file>", "a JSON list of messages to send before each prompt, not saved")
    .option("--batch-size <number>", "rows that share a batch_num")
    .option("--verbose", "print a line for each row")
    .action(lazily(async () => (await import("./commands/batch.ts")).batch));
  withHermesFlags(withModelFlags(withRowFlags(batch)));

  withModelFlags(program.command("worker"))
    .description("run the rows that batches put in a queue")
    .requiredOption("--queue <url>", "a Redis or Valkey server, such as redis://localhost:6379")
    .option("--concurrency <number>", "rows under way at once (default: 4)")
    .addOption(checkToolsetsFlag())
    .action(lazily(async () => (await import("./commands/batch.ts")).worker));
}

function withModelFlags(command: Command): Command {
  return command.optionsGroup("Model:")
    .option("-m, --model <name>", "default: model.default")
    .option("--provider <name>", PROVIDER)
    .option("--base-url <url>", "an OpenAI-compatible or Anthropic endpoint")
    .option("--api-key <key>", "other users can see a command line: prefer `talaria config set`")
    .option("--max-tokens <number>", "the most tokens in one reply")
    .addOption(new Option("--reasoning-effort <level>", "how hard the model thinks").choices(REASONING_EFFORTS))
    .optionsGroup("Options:");
}
