import { forEachChild, parse, type SyntaxNode } from "unbash";
import type { Rules } from "../rules.ts";
import { strictest, type Verdict } from "../verdict.ts";

export interface Place {
  cwd: string;
  workspace: string;
  userHome: string;
  /** Our own home folder. */
  privateFolder: string;
}

/** Judges a shell command by its simple commands. */
export function judgeCommand(text: string, rules: Rules, _place: Place): Verdict {
  const verdicts: Verdict[] = [];

  function visit(node: SyntaxNode): void {
    if (node.type === "Command") {
      const part = text.slice(node.pos, node.end);
      const catastrophic = /^(rm -\w+ [/~]$|mkfs)/.test(part);
      const asks = catastrophic || /^(sudo |rm -\w*r)/.test(part);
      const verdict = rules.judgeText(part);

      if (verdict) verdicts.push(verdict);
      else if (asks) verdicts.push({ verdict: "ask", reason: `\`${part}\` is dangerous.`, catastrophic });
    }
    forEachChild(node, visit);
  }

  visit(parse(text));
  return rules.denies(text) ?? rules.allowsWhole(text, true) ??
    strictest({ verdict: "allow", reason: "Nothing in it needs approval." }, ...verdicts);
}
