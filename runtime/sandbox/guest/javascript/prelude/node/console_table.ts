import { util } from "../natives.ts";

type Column = [heading: string, cells: string[]];

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}]/gu;
const UNSEEN = /[\p{Mn}\p{Me}\p{Cf}\p{Cc}]/gu;

/** What Node's `console.table` prints. */
export function drawTable(data: object, only?: string[]): string {
  const withoutGaps = (cells: string[]) => Array.from(cells, (cell) => cell ?? "");
  const columns = columnsOf(data, only).map(([heading, cells]) => [heading, ...withoutGaps(cells)]);
  const widths = columns.map((cells) => cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0));

  const rule = (left: string, middle: string, right: string) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;

  const [head, ...rows] = columns[0]!.map((_, row) => {
    const cells = columns.map(({ [row]: cell = "" }, at) => cell + " ".repeat(widths[at]! - widthOf(cell)));
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌", "┬", "┐"), head, rule("├", "┼", "┤"), ...rows, rule("└", "┴", "┘")].join("\n");
}

function columnsOf(data: object, only?: string[]): Column[] {
  if (data instanceof Map || data instanceof Set) {
    const index: Column = ["(iteration index)", Array.from(data.keys(), (_, at) => String(at))];
    const keys: Column[] = data instanceof Map ? [["Key", Array.from(data.keys(), show)]] : [];
    return [index, ...keys, ["Values", Array.from(data.values(), show)]];
  }

  const fields: Record<string, string[]> = Object.create(null);
  const values: string[] = [];
  for (const name of only ?? []) fields[name] = [];

  for (const [row, item] of Object.values(data).entries()) {
    if (Object(item) !== item) {
      if (!only) values[row] = show(item);
      continue;
    }

    for (const name of only ?? Object.keys(item)) {
      if (Object.hasOwn(item, name)) (fields[name] ??= [])[row] = show(item[name]);
    }
  }

  const rest: Column[] = values.length > 0 ? [["Values", values]] : [];
  return [["(index)", Object.keys(data)], ...Object.entries(fields), ...rest];
}

function show(value: unknown): string {
  const isLarge = typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
  return util.inspect(value, { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

/** How many columns of a terminal the text takes. */
function widthOf(text: string): number {
  return Array.from(text.normalize().replace(UNSEEN, "").replace(WIDE, "  ")).length;
}
