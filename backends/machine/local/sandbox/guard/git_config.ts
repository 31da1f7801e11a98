/** Tells the settings of a git config that could make git run a program from those that cannot. */

/** Settings that name no program and no other config. A section's subsection is left out. */
const HARMLESS_SETTING = new RegExp(
  `^(${
    [
      "(user|author|committer|branch|pull|push|fetch|init|checkout|stash|rebase|rerere|apply|am)\\.[\\w-]+",
      "(color|column|advice|status|log|blame|grep|pretty|i18n|gc|index|pack|feature|maintenance)\\.[\\w-]+",
      "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)",
      "core\\.(safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone|worktree|commentchar|whitespace)",
      "core\\.(abbrev|compression|preloadindex|untrackedcache|commitgraph|excludesfile|trustctime)",
      "remote\\.(url|pushurl|fetch|push|tagopt|mirror|prune|promisor|partialclonefilter|pushdefault|gh-resolved)",
      "submodule\\.(url|active|branch|recurse)",
      "extensions\\.(objectformat|refstorage|partialclone|worktreeconfig|relativeworktrees)",
      "diff\\.(renames|renamelimit|algorithm|noprefix|mnemonicprefix|context|colormoved|submodule|ignoresubmodules)",
      "merge\\.(ff|conflictstyle|log|stat|autostash|renames|renamelimit)",
      "(commit|tag)\\.(gpgsign|verbose|cleanup|sort)|http\\.postbuffer|lfs\\.repositoryformatversion",
    ].join("|")
  })$`,
  "i",
);
/** The exceptions within those sections, such as `gc.recentObjectsHook` and `init.templateDir`. */
const RISKY_KEY = /hook|template|command|cmd|program/i;

const SECTION = /^\s*\[([\w-]+)(?:\s+"(?:[^"\\]|\\.)*")?\]\s*$/;
const SETTING = /^\s*([a-z][\w-]*)\s*(?:=[^\n]*)?$/i;
const HOOKS_PATH = /^\s*hookspath\s*=\s*"?([^"\n]*?)"?\s*$/gim;

interface Line {
  text: string;
  /** The line with its section, if it could make git run a program. */
  risk?: string;
}

export function riskySettings(config: string): string[] {
  return linesOf(config).flatMap(({ risk }) => risk ?? []);
}

/** The config without its risky settings, except for those that `isKept`. */
export function withoutRisks(config: string, isKept: (risk: string) => boolean): string {
  return linesOf(config).filter(({ risk }) => risk === undefined || isKept(risk)).map(({ text }) => text).join("\n");
}

export function hooksPathsIn(config: string): string[] {
  return Array.from(config.matchAll(HOOKS_PATH), (match) => match[1]!);
}

/** The logical lines of a config. One that is not understood counts as risky. */
function linesOf(config: string): Line[] {
  let [section, name] = ["", ""];

  return config.split(/(?<!\\\r?)\n/).map((text) => {
    const header = SECTION.exec(text);
    if (header) [section, name] = [text.trim(), header[1]!];

    const key = SETTING.exec(text.trimEnd())?.[1];
    const isBlank = /^\s*([#;][^\n]*)?$/.test(text);
    const isListed = key !== undefined && HARMLESS_SETTING.test(`${name}.${key}`) && !RISKY_KEY.test(key);

    // `ext::` and the like name a program in a URL.
    return header || isBlank || (isListed && !text.includes("::")) ? { text } : { text, risk: section + text.trim() };
  });
}
