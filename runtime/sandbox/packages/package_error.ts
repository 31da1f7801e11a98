import { ToolError } from "../../lib/errors.ts";

/** The configured packages cannot be installed. This fails the run that was waiting for them. */
export class PackageError extends ToolError {
  constructor(message: string) {
    super("unavailable", `Cannot install sandbox.python.packages. ${message}`);
  }
}
