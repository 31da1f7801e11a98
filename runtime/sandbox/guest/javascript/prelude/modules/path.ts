import { callPlatform } from "../call_platform.ts";
import { process } from "../node/process.ts";
import { fromNode } from "./call_node.ts";
import { copyOf } from "./value_copy.ts";

export function resolve(...paths: unknown[]): string {
  return callPlatform("resolvePath", process.cwd(), copyOf(paths));
}

export const exports = {
  ...fromNode("path/posix"),
  resolve,
  relative: (from: unknown, to: unknown) => callPlatform("relativePath", resolve(from), resolve(to)),
  sep: "/",
  delimiter: ":",
};
Object.assign(exports, { posix: exports, win32: { ...fromNode("path/win32"), sep: "\\", delimiter: ";" } });
