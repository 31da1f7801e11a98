import type { CallSpellings } from "./call_spellings.ts";
import { compilePattern, literalPattern, literalText, matchesWildcard } from "./patterns.ts";
import type { Category } from "./shell/risks/risk.ts";
import { shorten, type Verdict } from "./verdict.ts";

export interface RuleLists {
  /** Regular expressions, as in the `approval` section. */
  deny?: readonly string[];
  allow?: readonly string[];
  confirm?: readonly string[];
  /** Globs, from Hermes' `approvals.deny`. */
  denyGlobs?: readonly string[];
  /** Commands and globs, from Hermes' `command_allowlist`. They never cover what is catastrophic. */
  allowCommands?: readonly string[];
  allowCategories?: readonly Category[];
}

/** One part of a shell command, as an allow rule sees it. */
export interface AllowCandidate {
  written: string;
  /** Spellings that are certainly equivalent, including the written one. */
  spellings: readonly string[];
  /** A rule must match from the first character. */
  anchored: boolean;
  catastrophic: boolean;
}

interface Rule {
  source: string;
  /** Where the first match starts, or -1. */
  search(text: string): number;
}

const MAX_RULE_SHOWN = 120;

/** The operator's rules. They match texts, and know nothing of the shell's syntax. */
export class Rules {
  readonly #deny: Rule[];
  readonly #denyGlobs: readonly string[];
  readonly #allow: Rule[];
  readonly #exact: Set<string>;
  readonly #confirm: Rule[];
  readonly #commands: readonly string[];
  readonly #categories: readonly Category[];

  constructor({ deny = [], allow = [], confirm = [], ...hermes }: RuleLists = {}) {
    this.#deny = deny.map(compileRule);
    this.#allow = allow.filter((source) => literalText(source) === undefined).map(compileRule);
    this.#exact = new Set(allow.flatMap((source) => literalText(source) ?? []));
    this.#confirm = confirm.map(compileRule);

    this.#denyGlobs = hermes.denyGlobs ?? [];
    this.#commands = hermes.allowCommands ?? [];
    this.#categories = hermes.allowCategories ?? [];
  }

  get isEmpty(): boolean {
    return this.#exact.size === 0 &&
      [this.#deny, this.#denyGlobs, this.#allow, this.#confirm].every((list) => list.length === 0);
  }

  /** The current lists, including rules added by answers of "always". */
  get lists(): Record<"always_deny" | "always_allow" | "require_confirmation", string[]> {
    const sources = (rules: Rule[]) => rules.map(({ source }) => source);

    return {
      always_deny: sources(this.#deny),
      always_allow: [...sources(this.#allow), ...Array.from(this.#exact, literalPattern)],
      require_confirmation: sources(this.#confirm),
    };
  }

  /** Tries deny, allow and confirm rules, in that order, on a call that is not a shell command. */
  judgeCall({ real, others }: CallSpellings): Verdict | undefined {
    const all = [...new Set([...others, real].flat())];
    const matches = [...others, real].map((texts) => this.#allowsMatch(texts, false));

    return firstOf(all, (text) => this.denies(text)) ??
      firstOf(real, (text) => this.#allowsExactly(text)) ??
      (matches.every(Boolean) ? matches[0] : firstOf(all, (text) => this.confirms(text)));
  }

  denies(text: string): Verdict | undefined {
    const rule = this.#deny.find((rule) => rule.search(text) >= 0);
    if (rule) return byRule("deny", "approval.always_deny", rule.source);

    const glob = this.#denyGlobs.find((glob) => matchesWildcard(glob.toLowerCase(), text.toLowerCase()));
    return glob === undefined ? undefined : byRule("deny", "approvals.deny", glob);
  }

  confirms(text: string): Verdict | undefined {
    const rule = this.#confirm.find((rule) => rule.search(text) >= 0);
    return rule && byRule("ask", "approval.require_confirmation", rule.source);
  }

  /** Adds the rule that an answer of "always" makes, and returns it to be saved in `always_allow`. */
  allowExactly(text: string): string {
    this.#exact.add(text);
    return literalPattern(text);
  }

  /** Looks for a rule that is exactly this command. Such a rule covers all its parts, unless one is catastrophic. */
  allowsWhole(text: string, catastrophic: boolean): Verdict | undefined {
    // The same text may be harmless in one folder and wipe the machine in another.
    if (catastrophic) return undefined;

    return this.#commands.includes(text.trim())
      ? byRule("allow", "command_allowlist", text)
      : this.#allowsExactly(text);
  }

  allowsPart({ written, spellings, anchored, catastrophic }: AllowCandidate): Verdict | undefined {
    const matched = this.#allowsMatch(spellings, anchored);
    if (matched || catastrophic) return matched;

    const glob = this.#commands.find((glob) => spellings.some((text) => matchesWildcard(glob, text)));
    return glob === undefined ? this.#allowsExactly(written) : byRule("allow", "command_allowlist", glob);
  }

  waives(category: Category): boolean {
    return this.#categories.includes(category);
  }

  #allowsExactly(text: string): Verdict | undefined {
    return this.#exact.has(text) ? byRule("allow", "approval.always_allow", literalPattern(text)) : undefined;
  }

  #allowsMatch(texts: readonly string[], anchored: boolean): Verdict | undefined {
    const counts = (start: number) => anchored ? start === 0 : start >= 0;
    const rule = this.#allow.find((rule) => texts.some((text) => counts(rule.search(text))));
    return rule && byRule("allow", "approval.always_allow", rule.source);
  }
}

function compileRule(source: string): Rule {
  const literal = literalText(source);
  if (literal !== undefined) return { source, search: (text) => text === literal ? 0 : -1 };

  const pattern = compilePattern(source);
  return { source, search: (text) => text.search(pattern) };
}

function firstOf(texts: readonly string[], judge: (text: string) => Verdict | undefined): Verdict | undefined {
  return texts.values().map(judge).find(Boolean);
}

function byRule(verdict: Verdict["verdict"], list: string, source: string): Verdict {
  return { verdict, reason: `It matches ${nameOfRule(list, source)}.` };
}

export function nameOfRule(list: string, source: string): string {
  return `the rule \`${shorten(source, MAX_RULE_SHOWN)}\` in ${list}`;
}
