import type { Secrets } from "../runtime/secrets.ts";
import { ToolError } from "../runtime/tool_error.ts";

/** For `catch`. Services quote the key that they refuse, and programs print what they like. */
export function rethrowMasked(secrets: Secrets): (error: unknown) => never {
  return (error) => {
    throw error instanceof ToolError ? new ToolError(error.code, secrets.mask(error.message)) : error;
  };
}
