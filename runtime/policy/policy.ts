import type { Scope } from "../scope.ts";
import { changesTheWorld, type Intent } from "../tool.ts";
import { ToolError } from "../tool_error.ts";

/** Decides whether a call may go ahead. */
export class Policy {
  admit(intent: Intent, scope: Scope): void {
    if (scope.selection.safe && changesTheWorld(intent.effects)) {
      throw new ToolError("denied", "Nothing may write or execute under safe.");
    }
  }
}
