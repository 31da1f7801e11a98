import { callPlatform } from "../call_platform.ts";
import { machine } from "../natives.ts";
import { fromNode } from "./call_node.ts";
import { copyOf } from "./value_copy.ts";

export function resolve(...paths: unknown[]): string {
  return callPlatform("resolvePath", machine().workspace, copyOf(paths));
}

export const exports = {
  ...fromNode("path/posix", "basename", "dirname", "extname", "format", "isAbsolute", "join", "normalize", "parse"),
  resolve,
  relative: (from: unknown, to: unknown) => callPlatform("relativePath", resolve(from), resolve(to)),
  sep: "/",
  delimiter: ":",
};
Object.assign(exports, { posix: exports });
