import { ToolError } from "../../lib/errors.ts";

/** Why the configured packages cannot be had. It ends the run that was waiting for them. */
export class PackageError extends ToolError {
  constructor(message: string) {
    super("unavailable", `Cannot install sandbox.python.packages. ${message}`);
  }
}
