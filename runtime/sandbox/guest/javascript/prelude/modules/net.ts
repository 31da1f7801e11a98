/** The part of `net` that needs no socket. */

import { fromNode } from "./call_node.ts";

export const exports = fromNode("net");
