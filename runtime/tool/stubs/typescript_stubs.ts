import { ERROR_CODES } from "../../lib/errors.ts";
import type { ToolSchema } from "../user_tool.ts";
import globals from "./globals.d.ts.txt" with { type: "text" };
import { fieldHelp } from "./help.ts";
import { argumentsOf, type ObjectShape, type Reference, type Shape, shapeOf, TypeNames } from "./shape.ts";

const INDENT = "  ";

/** A `.d.ts` file that declares a script's globals. */
export function typescriptStubs(tools: readonly ToolSchema[]): string {
  const types = new TypeScriptTypes();
  const members = tools.map((tool) => `${comment(tool.description)}${key(tool.name)}: ${types.functionOf(tool)};`);

  const declarations = [
    `type ErrorCode = ${ERROR_CODES.map((code) => JSON.stringify(code)).join(" | ")};`,
    `interface Tools ${block(members)}`,
    ...types.aliases,
  ];
  return `${globals}\ndeclare namespace Talaria ${block([declarations.join("\n\n")])}\n`;
}

class TypeScriptTypes {
  readonly aliases: string[] = [];
  readonly #names = new TypeNames("PartOf");
  readonly #aliased = new Map<Reference, string>();

  functionOf({ name, input_schema, output_schema }: ToolSchema): string {
    const input = argumentsOf(input_schema);
    const mark = input.fields.some(({ required }) => required) ? "" : "?";

    // A union of objects says more than the one object that `argumentsOf` makes of it.
    const whole = shapeOf(input_schema);
    const args = whole.kind === "union" ? this.#render(whole, name) : this.#object(input, name, " | null");
    return `(args${mark}: ${args}) => Promise<${this.#render(shapeOf(output_schema), name)}>`;
  }

  #render(shape: Shape, tool: string): string {
    switch (shape.kind) {
      case "integer":
        return "number";
      case "literal":
        return JSON.stringify(shape.value);
      case "array":
        return `Array<${this.#render(shape.item, tool)}>`;
      case "tuple":
        return `[${shape.items.map((item) => this.#render(item, tool)).join(", ")}]`;
      case "union":
        return shape.options.map((option) => this.#render(option, tool)).join(" | ");
      case "object":
        return this.#object(shape, tool);
      case "reference":
        return this.#aliased.get(shape) ?? this.#alias(shape, tool);
      default:
        return shape.kind;
    }
  }

  #object({ fields, rest }: ObjectShape, tool: string, ifOptional = ""): string {
    const members = fields.map((field) => {
      const type = this.#render(field.shape, tool);
      const typed = field.required ? `: ${type}` : `?: ${type}${ifOptional}`;
      return `${comment(fieldHelp(field))}${key(field.name)}${typed};`;
    });

    // An index signature must fit the named fields too.
    if (rest) members.push(`[key: string]: ${fields.length > 0 ? "any" : this.#render(rest, tool)};`);
    return members.length > 0 ? block(members) : "Record<string, never>";
  }

  #alias(reference: Reference, tool: string): string {
    const name = this.#names.claim(tool);
    this.#aliased.set(reference, name);

    const type = this.#render(reference.target, tool);
    this.aliases.push(`type ${name} = ${type};`);
    return name;
  }
}

function key(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name);
}

function comment(text: string): string {
  const lines = text.toWellFormed().replaceAll("*/", "*\\/").replaceAll("@", "\\@").split(/\r\n|[\r\n\u2028\u2029]/);

  if (text === "") return "";
  return lines.length === 1 ? `/** ${lines[0]} */\n` : `/**\n${lines.map((line) => ` * ${line}\n`).join("")} */\n`;
}

function block(members: string[]): string {
  return `{\n${members.join("\n").replace(/(?<=^|\n)(?=[^\n])/g, INDENT)}\n}`;
}
