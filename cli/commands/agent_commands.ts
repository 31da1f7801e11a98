import { type Command, Option } from "commander";
import { REASONING_EFFORTS } from "../../runtime/apps/agent/model.ts";
import type { Lazily } from "../handler.ts";

/** The commands that put a model to work. */
export function addAgentCommands(program: Command, lazily: Lazily): void {
  withModelFlags(program.command("chat"))
    .description("talk to a model that has the tools")
    .option("-q, --query <prompt>", "say one thing, print the answer and exit; - reads it from stdin")
    .option("-r, --resume <id>", "go on with a stored chat")
    .option("-c, --continue", "go on with the latest chat")
    .option("--list", "list the stored chats")
    .option("--max-turns <number>", "the most model calls for one message (default: agent.max_turns, 90)")
    .action(lazily(async () => (await import("./chat.ts")).chat));

  program.command("model")
    .description("choose the model: in a menu, or by its name")
    .argument("[name]", "as its provider spells it")
    .option("--provider <name>", "openrouter, openai, anthropic, nous or custom")
    .option("--base-url <url>", "an OpenAI-compatible or Anthropic endpoint")
    .option("--login", "log in to Nous Portal, for its models and the Tool Gateway")
    .addOption(new Option("--logout", "forget the login to Nous Portal").conflicts("login"))
    .action(lazily(async () => (await import("../setup/model.ts")).model));

  const batch = program.command("batch")
    .description("run a dataset of prompts, and save the trajectories")
    .argument("[dataset]", "JSON Lines, or one JSON array")
    .option("--out <dir>", "where trajectories.jsonl and statistics.json go")
    .option("--concurrency <number>", "rows under way at once (default: 4, or 256 with --queue)")
    .option("--resume", "go on with what is in that folder")
    .option("--queue <url>", "have workers run the rows, through this Redis or Valkey server")
    .addOption(new Option("--format <name>", "of each line (default: sharegpt)").choices(["sharegpt", "openai"]))
    .option("--max-turns <number>", "the most model calls for one row (default: 10)")
    .option("--max-samples <number>", "only the first rows")
    .option("--distribution <name>", "draw each row's toolsets: a name, or chances such as file=90,terminal=50")
    .option("--seed <number>", "of those draws (default: 0)")
    .option("--list-distributions", "print the distributions, and run nothing")
    .option("--require-reasoning", "set aside the rows in which the model never reasoned")
    .option("--ephemeral-system-prompt <text>", "added to the system prompt, and not saved")
    .option("--prefill-messages-file <file>", "a JSON list of messages to send before each prompt, not saved")
    .option("--batch-size <number>", "rows that share a batch_num")
    .option("--verbose", "print a line for each row")
    .action(lazily(async () => (await import("./batch.ts")).batch));
  withHermesFlags(withModelFlags(batch));

  withModelFlags(program.command("worker"))
    .description("run the rows that batches put in a queue")
    .requiredOption("--queue <url>", "a Redis or Valkey server, such as redis://localhost:6379")
    .option("--concurrency <number>", "rows under way at once (default: 4)")
    .action(lazily(async () => (await import("./worker.ts")).worker));
}

function withModelFlags(command: Command): Command {
  return command.optionsGroup("Model:")
    .option("-m, --model <name>", "default: model.default")
    .option("--provider <name>", "openrouter, openai, anthropic, nous or custom")
    .option("--base-url <url>", "an OpenAI-compatible or Anthropic endpoint")
    .option("--api-key <key>", "other users can see a command line: prefer `talaria config set`")
    .option("--max-tokens <number>", "the most tokens in one reply")
    .addOption(new Option("--reasoning-effort <level>", "how hard the model thinks").choices(REASONING_EFFORTS))
    .optionsGroup("Options:");
}

function withHermesFlags(command: Command): Command {
  return command.optionsGroup("As in Hermes, where they are spelled with _:")
    .option("--dataset-file <file>", "the dataset")
    .option("--run-name <name>", "the same as --out data/NAME")
    .option("--num-workers <number>", "the same as --concurrency")
    .option("--reasoning-disabled", "the same as --reasoning-effort none")
    .option("--log-prefix-chars <number>", "how much of each prompt --verbose shows (default: 100)")
    .option("--providers-allowed <a,b>", "OpenRouter: use only these providers")
    .option("--providers-ignored <a,b>", "OpenRouter: never use these")
    .option("--providers-order <a,b>", "OpenRouter: try these first")
    .option("--provider-sort <by>", "OpenRouter: price, throughput or latency");
}

/** Hermes spells the flags of `batch` with underscores, and lets a switch be `--resume=True` or `--resume=False`. */
export function withHyphens(args: readonly string[], program: Command): string[] {
  if (!args.includes("batch")) return [...args];

  const { options } = program.commands.find((command) => command.name() === "batch")!;

  return args.flatMap((arg) => {
    const [, flag = "", value = ""] = /^(--[\w-]+)(=.*)?$/s.exec(arg) ?? [];
    const option = options.find(({ long }) => long === flag.replaceAll("_", "-"));
    if (!option) return arg;

    if (option.isBoolean() && /^=false$/i.test(value)) return [];
    return option.isBoolean() && /^=true$/i.test(value) ? option.long! : option.long + value;
  });
}
