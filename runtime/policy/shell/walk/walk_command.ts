import type * as Syntax from "unbash";
import { forEachChild, parse } from "unbash";
import type { ShellLocation } from "../paths.ts";
import { type Step, UNKNOWN, type Word } from "../step.ts";
import { CallWalker, type Walk } from "./call_walker.ts";
import { Budget, type WalkContext } from "./context.ts";
import { readRedirections } from "./read_redirections.ts";
import { ShellState } from "./shell_state.ts";
import { WordExpander } from "./word_expander.ts";

interface Definition {
  name: string;
  body: Syntax.SyntaxNode;
  source: string;
}

const MAX_LOOP_VALUES = 24;
const EXITS = /^(exit|return|continue|die)$/;

/** Everything that a shell command would do, in order. Nothing is run, and no file is read. */
export function walkCommand(text: string, location: ShellLocation): Step[] {
  const walker = new TreeWalker(location);

  try {
    walker.script(text, { source: text });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    walker.steps.push({ kind: "obstacle", text, obstacle: "too-complex" });
  }

  return walker.steps;
}

/** Walks the parse tree. Each method returns what its node prints, so that code can be followed through pipes. */
class TreeWalker implements Walk {
  readonly steps: Step[] = [];
  readonly budget = new Budget();
  readonly state: ShellState;
  readonly #calls: CallWalker;
  readonly #functions = new Map<string, Definition>();

  constructor(location: ShellLocation) {
    this.state = new ShellState(location);
    this.#calls = new CallWalker(this);
  }

  script(code: string, context: WalkContext): string {
    this.budget.checkSize(code);
    this.steps.push({ kind: "group", text: code });
    if (code.includes("\0")) this.steps.push({ kind: "obstacle", text: code, obstacle: "syntax" });

    const source = code.replaceAll("\0", "");
    return this.#node(parse(source), { ...context, source });
  }

  #node(node: Syntax.SyntaxNode, context: WalkContext): string {
    const output = this.budget.descend(() => this.#visit(node, context));
    this.budget.spend(output.length);
    return output;
  }

  #visit(node: Syntax.SyntaxNode, context: WalkContext): string {
    switch (node.type) {
      case "Script":
        return this.#parsed(node, { ...context, source: node.source ?? context.source });
      case "Statement":
        return this.#statement(node, node.background ? { ...context, forks: true } : context);
      case "AndOr":
        return this.#andOr(node, context);
      case "Pipeline":
        return this.#pipeline(node, context);
      case "Command":
        return this.#command(node, context);
      case "Redirected":
        return this.#redirected(node.redirects, context, (inner) => this.#node(node.command, inner));
      case "Subshell":
        return this.state.inSubshell(() => this.#node(node.body, context));
      case "For":
        return this.#loop(node, context);
      case "Function":
        return this.#define(node, context);
      case "Word":
        this.#expander(context).value(node);
        return "";
      default:
        return this.#children(node, context);
    }
  }

  #children(node: Syntax.SyntaxNode, context: WalkContext): string {
    let output = "";
    forEachChild(node, (child) => output += this.#node(child, context));
    return output;
  }

  /** After an error the tree may hide commands, as an open quote does. So each piece of the text is walked as well. */
  #parsed(script: Syntax.ParsedScript, context: WalkContext): string {
    this.budget.spend(script.end - script.pos);
    if (!script.errors?.length || context.salvaged) return this.#children(script, context);

    const text = context.source.slice(script.pos, script.end);
    this.steps.push({ kind: "obstacle", text, obstacle: "syntax" });

    const salvaged = { ...context, salvaged: true };
    const output = this.state.inSubshell(() => this.#children(script, salvaged));
    for (const piece of text.replace(/["']/g, "").split(/[;&|\n()`]+/)) {
      this.script(piece.replace(/^(\s*(if|then|elif|else|while|until|do|[{}])\s)+/, ""), salvaged);
    }
    return output;
  }

  #statement({ command }: Syntax.Statement, context: WalkContext): string {
    const before = this.state.folders;
    const output = this.#node(command, context);

    const last = command.type === "AndOr" && command.operators.at(-1) === "||" ? command.commands.at(-1) : undefined;
    const exitsOnFailure = last?.type === "Command" && EXITS.test(last.name?.value ?? "");
    if (exitsOnFailure) this.state.folders = this.state.folders.slice(-before.length);
    else this.state.mayRemainIn(before);

    return output;
  }

  #andOr(list: Syntax.AndOr, context: WalkContext): string {
    this.#group(list, context);

    const visited: (readonly string[])[] = [];
    const mayHaveStopped = () => visited.splice(0).forEach((folders) => this.state.mayRemainIn(folders));
    const outputs = list.commands.map((command, index) => {
      if (list.operators[index - 1] === "||") mayHaveStopped();
      visited.push(this.state.folders);
      return this.#node(command, context);
    });

    mayHaveStopped();
    return outputs.join("");
  }

  #pipeline(pipeline: Syntax.Pipeline, context: WalkContext): string {
    this.#group(pipeline, context);
    if (pipeline.commands.length < 2) return this.#children(pipeline, context);

    let stdin = context.stdin;
    for (const command of pipeline.commands) {
      stdin = this.state.inSubshell(() => this.#node(command, { ...context, stdin, forks: true })) || UNKNOWN;
    }
    return stdin ?? "";
  }

  #group({ pos, end }: Syntax.SyntaxNode, { source }: WalkContext): void {
    this.budget.spend(end - pos);
    this.steps.push({ kind: "group", text: source.slice(pos, end) });
  }

  /** Only the outermost loop is walked for each of its values, which keeps nested loops cheap. */
  #loop({ name, wordlist = [], body }: Syntax.For, context: WalkContext): string {
    const values = wordlist.flatMap((word) => this.#expander(context).fields(word)).map((word) => word.value);
    const walked = values.length > 0 ? values.slice(0, context.inLoop ? 1 : MAX_LOOP_VALUES) : [UNKNOWN];

    return walked.map((value) => {
      this.#calls.assign(`${name.text}=${value}`, name.value, value);
      return this.#node(body, { ...context, inLoop: true });
    }).join("");
  }

  /** A body is judged even if nothing here calls it, since a later command may. */
  #define({ name, body }: Syntax.Function, context: WalkContext): string {
    const definition = { name: name.value, body, source: context.source };
    this.#functions.set(name.value, definition);

    this.state.inSubshell(() => this.#enter(definition, [], context));
    return "";
  }

  #callFunction(name: string, args: string[], context: WalkContext): string {
    const definition = this.#functions.get(name);
    if (!definition) return "";
    if (!context.functions?.includes(name)) return this.#enter(definition, args, context);

    if (context.forks && args.length === 0) this.steps.push({ kind: "obstacle", text: name, obstacle: "fork-bomb" });
    return UNKNOWN;
  }

  #enter({ name, body, source }: Definition, args: string[], context: WalkContext): string {
    return this.state.withOwnVariables(() => {
      this.state.assignArguments(args);
      return this.#node(body, { ...context, source, functions: [...context.functions ?? [], name], forks: false });
    });
  }

  #command({ name, prefix, args, redirects }: Syntax.Command, context: WalkContext): string {
    const expander = this.#expander(context);
    const words = [...name ? [name] : [], ...args].flatMap((word): Word[] => {
      if (word.type === "Word") return expander.fields(word);

      const value = `${word.name}${word.append ? "+" : ""}=${this.#assigned(word, context)}`;
      return [{ text: word.text, value, computed: false }];
    });

    const run = (inner: WalkContext) => {
      for (const item of prefix.filter((item) => item.type === "Assignment")) {
        const how = { appends: item.append === true, forOneCommand: name !== undefined };
        this.#calls.assign(item.text, item.name, this.#assigned(item, context), how);
      }

      const [program = "", ...values] = words.map((word) => word.value);
      return this.#callFunction(program, values, inner) + (name ? this.#calls.call(words, inner) : "");
    };

    const isScoped = name !== undefined && prefix.some((item) => item.type === "Assignment");
    return this.#redirected(redirects, context, (inner) => {
      if (!name && inner.stdin !== context.stdin) return run(inner) + inner.stdin;
      return isScoped ? this.state.withOwnVariables(() => run(inner)) : run(inner);
    });
  }

  #assigned({ value, index }: Syntax.Assignment, context: WalkContext): string {
    const expander = this.#expander(context);
    if (index) expander.value(index);

    return (value.type === "Word" ? [value] : value.elements).map((word) => expander.value(word)).join(" ");
  }

  #redirected(
    redirects: readonly Syntax.Redirection[],
    context: WalkContext,
    walk: (context: WalkContext) => string,
  ): string {
    const { steps, stdin, readsFile, outputs } = readRedirections(
      redirects,
      context,
      this.#expander(context),
      this.state,
    );
    for (const step of steps) this.steps.push(step);

    const output = walk({ ...context, stdin, readsFile });
    for (const { file, appends } of outputs) {
      this.state.write(file, (appends ? this.state.read(file) ?? "" : "") + output);
    }
    return output;
  }

  #expander(context: WalkContext): WordExpander {
    return new WordExpander(this.state, this.budget, (node, stdin = context.stdin) => {
      return this.state.inSubshell(() => this.#node(node, { ...context, stdin }));
    });
  }
}
