import { z } from "zod";
import { withUnixLineEnds } from "../../runtime/config/read_text.ts";
import { YamlSource } from "../../runtime/config/yaml_source.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";

const MAX_NAME = 64;
const MAX_DESCRIPTION = 1024;

const FRONT_MATTER = /^(\s*)---[^\S\n]*(\n[^]*?)??\n---[^\S\n]*(?:\n|$)/;

const word = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
const words = z.union([z.array(word), z.string().transform((text) => text.split(",").map((part) => part.trim()))])
  .transform((list) => list.filter((item) => item !== ""))
  .optional().catch(undefined);

/** Skills come from many tools, so only the description is required. Other invalid fields are ignored. */
const fields = z.object({
  name: word.optional().catch(undefined),
  description: word.refine((text) => text !== ""),
  tags: words,
  platforms: words,
  metadata: z.object({ hermes: z.object({ tags: words }) }).optional().catch(undefined),
});

export interface FrontMatter {
  name: string | undefined;
  description: string;
  tags: string[];
  platforms: string[];
}

/** Parses the front matter of a SKILL.md. A description that is too long is truncated. */
export function parseFrontMatter(text: string, file: string): FrontMatter {
  const { name, description, tags, platforms = [], metadata } = split(text, file).head;
  const shown = [...description].slice(0, MAX_DESCRIPTION).join("");

  return { name, description: shown, tags: metadata?.hermes.tags ?? tags ?? [], platforms };
}

/** Checks a SKILL.md that is about to be written against the stricter rules of other programs that read skills. */
export function checkNewSkill(text: string, file: string): void {
  const { head: { name, description }, body } = split(text, file);

  if (!name || [...name].length > MAX_NAME) {
    throw invalid(`The front matter of ${file} needs a name of 1 to ${MAX_NAME} characters.`);
  }
  if ([...description].length > MAX_DESCRIPTION) {
    throw invalid(`The description in ${file} is over ${MAX_DESCRIPTION} characters. Move detail to the instructions.`);
  }
  if (body.trim() === "") throw invalid(`${file} has no instructions. Write them after the front matter.`);
}

function split(given: string, file: string) {
  const text = withUnixLineEnds(given);
  const match = FRONT_MATTER.exec(text);
  if (!match) {
    throw invalid(`${file} must start with front matter: a --- line, name: and description: lines, and a --- line.`);
  }

  // The leading blank lines are kept, so that an error gives the right line number.
  const [whole, blank = "", yaml = ""] = match;
  const head = fields.safeParse(parseYaml(blank.replace(/[^\n]/g, "") + yaml, file));
  if (!head.success) throw invalid(`The front matter of ${file} needs a description, as text.`);

  return { head: head.data, body: text.slice(whole.length) };
}

function parseYaml(yaml: string, file: string): unknown {
  try {
    return new YamlSource(yaml, file).value;
  } catch (error) {
    const message = messageOf(error);
    throw invalid(message.includes("Nested mappings") ? `${message} Text with ": " in it needs quotes.` : message);
  }
}

function invalid(message: string): ToolError {
  return new ToolError("invalid_arguments", message);
}
