import { fromNode, withoutPrototype } from "./call_node.ts";

const node = fromNode("querystring");
const parse = (...args: unknown[]) => withoutPrototype(node.parse(...args));

export const exports = { ...node, parse, decode: parse, encode: node.stringify };
