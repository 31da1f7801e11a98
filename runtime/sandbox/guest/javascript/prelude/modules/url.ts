import { fileUrlOf } from "../node/file_url.ts";
import { URL, URLSearchParams } from "../web/url.ts";
import { fromNode, withoutPrototype } from "./call_node.ts";
import { resolve } from "./path.ts";

const node = fromNode("url");

export const exports = {
  ...node,
  URL,
  URLSearchParams,

  parse(...args: unknown[]): object {
    const parts = node.parse(...args) as { query: unknown };
    if (typeof parts.query === "object" && parts.query !== null) withoutPrototype(parts.query);
    return parts;
  },

  pathToFileURL(path: string): URL {
    const absolute = resolve(path);
    return new URL(fileUrlOf(path.endsWith("/") && absolute !== "/" ? `${absolute}/` : absolute));
  },
};
