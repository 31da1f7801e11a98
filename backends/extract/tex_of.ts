import type { Element } from "./dom.d.ts";

type Layout = (parts: string[]) => string;

const below: Layout = ([base, sub]) => `${base}_{${sub}}`;
const above: Layout = ([base, sup]) => `${base}^{${sup}}`;
const both: Layout = ([base, sub, sup]) => `${base}_{${sub}}^{${sup}}`;

const LAYOUTS = new Map<string, Layout>(Object.entries({
  msub: below,
  munder: below,
  msup: above,
  mover: above,
  msubsup: both,
  munderover: both,
  mfrac: ([top, bottom]) => `\\frac{${top}}{${bottom}}`,
  msqrt: (parts) => `\\sqrt{${parts.join("")}}`,
  mroot: ([base, degree]) => `\\sqrt[${degree}]{${base}}`,
  mfenced: (parts) => `(${parts.join(",")})`,
  mtable: (rows) => `\\begin{matrix}${rows.join("\\\\")}\\end{matrix}`,
  mtr: (cells) => cells.join("&"),
  semantics: ([shown = ""]) => shown,
}));

/** MathML as TeX. By its text alone, a half would read as 12. */
export function texOf(element: Element): string {
  if (!element.firstElementChild) return element.textContent.trim();

  const parts = Array.from(element.children, texOf);
  return LAYOUTS.get(element.nodeName.toLowerCase())?.(parts) ?? parts.join("");
}
