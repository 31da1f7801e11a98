import { buildProgram } from "../../cli/program.ts";

/** The real tree of commands, which prints nothing and whose commands do nothing. It parses once. */
export function commandTree() {
  const program = buildProgram(() => {});

  for (const [, command] of commandsOf(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command._actionHandler) command.action(() => {});
  }
  return program;
}

/** A command and all below it, each with the words that lead to it. */
export function commandsOf(command, words = command.name()) {
  return [[words, command], ...command.commands.flatMap((child) => commandsOf(child, `${words} ${child.name()}`))];
}
