import { callPlatform } from "../call_platform.ts";
import { filePathOf } from "../node/file_url.ts";
import { createRequire } from "../node/require.ts";
import { invalidValue } from "./node_errors.ts";

export const exports = {
  isBuiltin: (name: string) => callPlatform("isBuiltIn", name),

  createRequire(given: unknown): unknown {
    const path = String(given).startsWith("file:") ? filePathOf(String(given)) : String(given);
    if (path.startsWith("/")) return createRequire(() => path);
    throw invalidValue("filename", given, "must be a file URL object, file URL string, or absolute path string");
  },
};
