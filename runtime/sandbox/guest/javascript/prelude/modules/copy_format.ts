/** The JSON in which `value_copy.ts` describes a value, and from which V8 rebuilds it. */

export type Copy =
  | string
  | number
  | boolean
  | null
  | { type: "undefined" }
  | { type: "number" | "bigint"; text: string }
  | { type: "symbol"; id: number; text?: string }
  | { type: "seen"; id: number }
  | ObjectCopy;

export interface ObjectCopy {
  type: "object";
  id: number;
  /** The built-in class, and what its constructor needs. */
  kind: string;
  args: Copy[];
  /** The entries of a `Map` or a `Set`. */
  items: [key: Copy, value: Copy][];
  fields: [key: Copy, value: Copy, enumerable: boolean][];
  /** Absent if it is the built-in class's own. */
  prototype?: { id: number; name: string } | null;
}
