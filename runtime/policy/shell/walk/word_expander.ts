import { dirname, join } from "node:path";
import type { HereDoc, ParameterExpansionPart, SyntaxNode, Word as WordNode, WordPart } from "unbash";
import { quoteIfNeeded } from "../../../lib/shell.ts";
import { UNKNOWN, type Word } from "../step.ts";
import type { Budget } from "./context.ts";
import type { ShellState } from "./shell_state.ts";

/** Walks a node in a subshell, and returns what it prints. */
type Substitute = (node: SyntaxNode, stdin?: string) => string;

const FIELD_BREAK = "\0";
const TILDE = /^((?:[\w-]+=)?@?)~([\w.+-]*)(?=[/:]|$)/;
const FOLDER_VARIABLE = /\$(HOME|PWD)\b|\$\{(HOME|PWD)\}|\$\(pwd\)/g;

/** Expands words as the shell would, and walks every substitution in them. */
export class WordExpander {
  readonly #state: ShellState;
  readonly #budget: Budget;
  readonly #substitute: Substitute;

  constructor(state: ShellState, budget: Budget, substitute: Substitute) {
    this.#state = state;
    this.#budget = budget;
    this.#substitute = substitute;
  }

  /** The arguments that a word becomes. */
  fields(word: WordNode): Word[] {
    const joined = word.parts?.map((part) => this.#unquoted(part)).join("") ?? word.value;
    const fields = expandBraces(joined, this.#budget).flatMap((field) => field.split(FIELD_BREAK));
    const kept = fields.length > 1 ? fields.filter((field) => field !== "") : fields;

    const hasExpansion = word.parts?.some(isExpansion) === true;
    const computed = hasExpansion && /[$`{(]/.test(word.text.replace(FOLDER_VARIABLE, ""));

    return kept.map((field) => {
      const value = this.#expandTilde(field, word);
      return { text: kept.length > 1 ? quoteIfNeeded(value) : word.text, value, computed };
    });
  }

  /** A word where the shell does not split it, as on the right of an assignment. */
  value(word: WordNode): string {
    const value = this.#expandTilde(word.parts ? this.#quoted(word.parts) : word.value, word);
    return value.replaceAll(":~/", () => `:${this.#state.variable("HOME")}/`);
  }

  document({ body, delimiter }: HereDoc): string {
    if (body.parts) return this.#quoted(body.parts);
    return delimiter?.quoted ? body.text : body.text.replace(/\\([$`\\])/g, "$1");
  }

  #unquoted(part: WordPart): string {
    if (part.type === "BraceExpansion") {
      const inner = part.parts?.map((child) => child.type === "Literal" ? markBraces(child.value) : this.#part(child));
      return inner ? markBraces("{") + inner.join("") + markBraces("}") : markBraces(part.text);
    }

    const splits = /^(Simple|Parameter|Command)Expansion$/.test(part.type) ||
      /^"\$\{?(@|\w+\[@\])\}?"$/.test(part.text);
    return splits ? this.#part(part).replace(/\s+/g, FIELD_BREAK) : this.#part(part);
  }

  #quoted(parts: readonly WordPart[]): string {
    return parts.map((part) => this.#part(part)).join("");
  }

  #part(part: WordPart): string {
    const value = this.#budget.descend(() => this.#evaluate(part));
    this.#budget.spend(value.length);
    return value;
  }

  #evaluate(part: WordPart): string {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return part.value;
      case "DoubleQuoted":
      case "LocaleString":
        return this.#quoted(part.parts);
      case "SimpleExpansion":
        return this.#state.variable(part.text.slice(1)) ?? `\${${part.text.slice(1)}}`;
      case "ParameterExpansion":
        return this.#parameter(part);
      case "CommandExpansion":
        return part.script ? this.#substitute(part.script).trimEnd() : UNKNOWN;
      case "ProcessSubstitution":
        return this.#state.openPipe(
          part.script && this.#substitute(part.script, part.operator === ">" ? UNKNOWN : undefined),
        );
      case "ArithmeticExpansion":
        if (part.expression) this.#substitute(part.expression);
        return UNKNOWN;
      default:
        this.#quoted(part.parts ?? []);
        return part.type === "ExtendedGlob" ? extendedGlob(part.operator, part.pattern) : part.text;
    }
  }

  #parameter({ parameter, prefix, index, operation }: ParameterExpansionPart): string {
    const known = prefix ? UNKNOWN : this.#state.variable(parameter);
    if (index) this.value(index);

    if (operation?.type === "Default") {
      const operand = this.value(operation.operand);
      if (operation.operator.endsWith("+")) return operand;

      // The variable may well be set, so assume the default only if it could be dangerous: a path or an option.
      const isPlaceOrOption = /^[/-]/.test(operand) && !operation.operator.endsWith("?");
      return known ?? (isPlaceOrOption ? operand : `\${${parameter}}`);
    }

    if (!operation) return known ?? `\${${parameter}}`;

    this.#substitute(operation);
    const trimsSlash = operation.type === "Remove" && operation.operand.value === "/";
    return trimsSlash ? known ?? UNKNOWN : UNKNOWN;
  }

  #expandTilde(value: string, word: WordNode): string {
    if (!/(^|[=@{,])~/.test(word.text) || /^["'\\]/.test(word.text)) return value;

    return value.replace(TILDE, (_, before: string, user: string) => before + this.#homeOf(user));
  }

  #homeOf(user: string): string {
    const home = this.#state.variable("HOME") ?? UNKNOWN;

    if (user === "") return home;
    if (user === "+") return this.#state.variable("PWD") ?? UNKNOWN;
    if (user === "root") return "/root";
    return join(dirname(home), user) === home ? home : `/home/${user}`;
  }
}

function isExpansion(part: WordPart): boolean {
  if (part.type === "DoubleQuoted" || part.type === "LocaleString") return part.parts.some(isExpansion);
  return /Expansion|Substitution|ExtendedGlob/.test(part.type);
}

/** `!(keep)` matches all but a few names. */
function extendedGlob(operator: string, pattern: string): string {
  return operator === "!" ? "*" : pattern.replace(/\|.*/s, "");
}

// Private-use characters tell the braces that expand from those that were quoted or came out of a variable.
const OPEN = "\uE000";
const COMMA = "\uE001";
const CLOSE = "\uE002";
const INNERMOST = /\uE000([^\uE000\uE002]*)\uE002/;
const RANGE = /^(-?\w+)\.\.(-?\w+)(\.\.-?\d+)?$/;

/** Marks the braces and commas in unquoted text as ones that expand. */
export function markBraces(text: string): string {
  return text.replaceAll("{", OPEN).replaceAll(",", COMMA).replaceAll("}", CLOSE);
}

/** Expands marked braces. A range gives its two ends, which is enough to tell what kind of thing it names. */
export function expandBraces(marked: string, budget: Budget): string[] {
  budget.spend(marked.length);

  const match = INNERMOST.exec(marked);
  if (!match) return [marked.replaceAll(OPEN, "{").replaceAll(COMMA, ",").replaceAll(CLOSE, "}")];

  const before = marked.slice(0, match.index);
  const after = marked.slice(match.index + match[0].length);
  const expanded = choices(match[1] ?? "").flatMap((choice) => expandBraces(before + choice + after, budget));
  return [...new Set(expanded)];
}

function choices(body: string): string[] {
  if (body.includes(COMMA)) return body.split(COMMA);
  return RANGE.exec(body)?.slice(1, 3) ?? [`{${body}}`];
}
