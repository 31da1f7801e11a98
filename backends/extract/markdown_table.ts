import type { Element } from "./dom.d.ts";

const MAX_SPAN = 100;

/** A table of data, given the Markdown of its cells. One that only lays out a page gives `undefined`. */
export function markdownTable(table: Element, cells: ReadonlyMap<Element, string>): string | undefined {
  const hasBlocks = table.querySelector("table, pre") ||
    (!table.querySelector("th") && table.querySelector("h1, h2, h3"));
  if (hasBlocks || table.getAttribute("role") === "presentation") return undefined;

  const grid = gridOf(Array.from(table.querySelectorAll("tr")), cells);
  const width = grid.reduce((most, row) => Math.max(most, row.length), 0);
  if (width < 2 && !table.querySelector("th")) return undefined;

  const line = (row: string[]) => `| ${Array.from({ length: width }, (_, column) => row[column] ?? "").join(" | ")} |`;
  const [head = [], ...body] = grid;
  const lines = [head, Array<string>(width).fill("---"), ...body].map(line);

  const caption = table.querySelector("caption");
  return [caption && cells.get(caption), lines.join("\n")].filter(Boolean).join("\n\n");
}

/** A cell that spans rows is repeated in each, so that every row can be read alone. */
function gridOf(rows: Element[], cells: ReadonlyMap<Element, string>): string[][] {
  const grid: string[][] = rows.map(() => []);

  for (const [top, row] of rows.entries()) {
    let left = 0;

    for (const cell of Array.from(row.children)) {
      while (grid[top]![left] !== undefined) left++;
      const text = (cells.get(cell) ?? "").replace(/\s*\n\s*/g, "<br>").replaceAll("|", "\\|");
      const across = spanOf(cell, "colspan");

      for (const covered of grid.slice(top, top + spanOf(cell, "rowspan"))) {
        for (let step = 0; step < across; step++) covered[left + step] = step === 0 ? text : "";
      }
    }
  }
  return grid;
}

function spanOf(cell: Element, attribute: string): number {
  return Math.min(Math.max(Number.parseInt(cell.getAttribute(attribute) ?? "") || 1, 1), MAX_SPAN);
}
