import { isAbsolute } from "node:path";

/**
 * Why a glob that matched nothing may not mean what its writer thought. `folder` is where it was matched, as results
 * spell it. A glob that looks right gets no advice: there is no such file.
 */
export function globAdvice(glob: string, folder: string): string | undefined {
  const outsideGroups = glob.replace(/\{[^{}]*\}|\[[^[\]]*\]/g, "");

  if (/^\^|\$$|\\[.dw]|.\.\+|^\.\*.|\(.*\|.*\)/.test(outsideGroups)) {
    return "A glob is not a regular expression. Write it as *.py or test_*.{js,ts}.";
  }
  if (/[,;|]| \*/.test(outsideGroups)) return "Give one glob, with its alternatives in braces, as in *.{py,js}.";
  if (/\\[\w*]/.test(glob)) return "Put / between folders, not \\.";
  if (isAbsolute(glob) || glob.replace(/^\.\//, "").startsWith(`${folder}/`)) {
    return `A glob is matched below path, which is ${folder}. Leave that part out of it.`;
  }

  const isWholeName = /.\.|[*?[{/]/.test(glob);
  if (!isWholeName) return `A glob must match the whole name. For a part of one, write *${glob}*.`;
}
