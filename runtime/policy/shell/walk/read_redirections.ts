import type { Redirection } from "unbash";
import { resolvePath } from "../paths.ts";
import { DOWNLOADED, type RedirectionStep } from "../step.ts";
import type { WalkContext } from "./context.ts";
import type { ShellState } from "./shell_state.ts";
import type { WordExpander } from "./word_expander.ts";

export interface Redirections {
  steps: RedirectionStep[];
  stdin?: string;
  readsFile?: boolean;
  /** The files that get what the command prints. */
  outputs: { file: string; appends: boolean }[];
}

export function readRedirections(
  redirects: readonly Redirection[],
  { source, stdin, readsFile }: WalkContext,
  expander: WordExpander,
  state: ShellState,
): Redirections {
  const read: Redirections = { steps: [], stdin, readsFile, outputs: [] };

  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") read.stdin = expander.document(redirect);
    if (redirect.type === "HereString") read.stdin = redirect.target && expander.value(redirect.target);
    if (redirect.type !== "Redirect") continue;

    const { operator, descriptor, target } = redirect;
    const files = target ? expander.fields(target).map((word) => word.value) : [];
    const [file = ""] = files;
    const number = descriptor ? source.slice(descriptor.pos, descriptor.end) : "";
    const copiesDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(file);

    read.steps.push({
      kind: "redirection",
      text: `${number}${operator}${copiesDescriptor ? "" : " "}${target?.text ?? ""}`,
      writes: operator.includes(">"),
      paths: copiesDescriptor ? [] : files.flatMap((file) => resolvePath(file, state.folders)),
    });

    if (copiesDescriptor || number === "2") continue;

    if (operator !== "<") {
      read.outputs.push({ file, appends: operator.endsWith(">>") });
    } else if (number === "" || number === "0") {
      read.stdin = file.startsWith("/dev/tcp/") ? DOWNLOADED : state.read(file);
      read.readsFile = file !== "/dev/null";
    }
  }

  return read;
}
