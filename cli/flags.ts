import type { Command } from "commander";
import type { ModelChoice } from "../mod.ts";
import { DEFAULT_PLATFORM } from "../tools/presets.ts";

/** A mistake on the command line. Its message is shown without a stack trace. */
export class UsageError extends Error {
  override name = "UsageError";
}

/** The flags that every command takes, before or after its name. */
export interface SharedFlags {
  config?: string;
  servers?: string;
  workspace?: string;
  toolsets?: string[];
  /** Only the commands that run checks take this one. */
  checkToolsets?: string[];
  platform?: string;
  yes?: boolean;
  json?: boolean;
}

export function addSharedFlags(program: Command): void {
  program
    .option("--config <file>", "config file (default: config.yaml in TALARIA_HOME or ~/.talaria)")
    .option("--servers <file>", "a desktop client's config file, whose MCP servers are added")
    .option("--workspace <dir>", "folder that the tools work in (default: the current one; for mcp, one of its own)")
    .option("--toolsets <a,b>", "toolsets, presets or tools to enable, instead of the platform's", addNames)
    .option("--platform <preset>", `platform whose toolsets are enabled (default: ${DEFAULT_PLATFORM})`)
    .option("--yes", "approve what would ask, short of wiping a disk, the root or a home directory")
    .option("--json", "print JSON alone on stdout");
}

/** A secret may start with a dash. Unless the value of `config set` is a shared flag, it is moved behind `--`. */
export function withLiteralValue(args: string[], program: Command): string[] {
  const at = args.findIndex((arg, index) => arg === "config" && args[index + 1] === "set") + 3;
  const [key = "-", value = ""] = at < 3 ? [] : args.slice(at - 1);
  const isFlag = value === "--help" || program.options.some(({ long }) => long === value.split("=")[0]);

  if (key.startsWith("-") || !value.startsWith("-") || isFlag || args.includes("--")) return args;
  return [...args.toSpliced(at, 1), "--", value];
}

export function addNames(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(/[\s,]+/).filter((name) => name !== "")];
}

/** Adds one `--metadata KEY=VALUE` to those before it. */
export function addLabel(label: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(label) ?? [];
  if (key === undefined) throw new UsageError(`--metadata takes KEY=VALUE, not "${label}".`);
  return { ...earlier, [key]: value! };
}

/** The value of a flag that takes a whole number, if the flag was given. */
export function parseInteger(
  text: string | undefined,
  flag: string,
  { min, max }: { min: number; max: number },
): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);

  throw new UsageError(`${flag} takes a whole number from ${min} to ${max}, not "${text}".`);
}

/** The value of a flag that takes a positive count, if the flag was given. */
export function parseCount(text: string | undefined, flag: string): number | undefined {
  return parseInteger(text, flag, { min: 1, max: 1_000_000_000 });
}

/** The value of a flag that takes any number, if the flag was given. */
export function parseNumber(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  if (/^[+-]?[\d.]/.test(text) && Number.isFinite(Number(text))) return Number(text);

  throw new UsageError(`${flag} takes a number such as 0.7, not "${text}".`);
}

export interface ModelFlags extends Omit<ModelChoice, "maxTokens" | "temperature" | "extraBody"> {
  maxTokens?: string;
}

export function modelChoiceOf(
  { model, provider, baseUrl, apiKey, reasoningEffort, maxTokens }: ModelFlags,
): ModelChoice {
  return { model, provider, baseUrl, apiKey, reasoningEffort, maxTokens: parseCount(maxTokens, "--max-tokens") };
}
