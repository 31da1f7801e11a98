import { fromNode, withoutPrototype } from "./call_node.ts";

const node = fromNode("querystring", "escape", "parse", "stringify", "unescape");
const parse = (...args: unknown[]) => withoutPrototype(node.parse(...args));

export const exports = { ...node, parse, decode: parse, encode: node.stringify };
