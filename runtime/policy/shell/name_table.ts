/** A table whose keys each list several names, as in `{ "rm unlink": … }`. A name may have one row only. */
export function nameTable<Row>(rows: Record<string, Row>): ReadonlyMap<string, Row> {
  return new Map(Object.entries(rows).flatMap(([names, row]) => names.split(" ").map((name) => [name, row] as const)));
}

export function nameSet(...lists: string[]): ReadonlySet<string> {
  return new Set(lists.flatMap((names) => names.split(" ")));
}
