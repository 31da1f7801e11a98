import { ToolError } from "../../lib/errors.ts";

/** A package cannot be installed. This fails the imports that need it. */
export class PackageError extends ToolError {
  constructor(message: string) {
    super("unavailable", message);
  }
}

/** The package exists, but no wheel of it fits this interpreter. One may fit another. */
export class NoWheelError extends PackageError {}
