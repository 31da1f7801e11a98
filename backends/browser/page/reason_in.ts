import { messageOf } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";

/** The first line of one of Playwright's errors. The rest is a log of the call, which quotes what was typed. */
export function reasonIn(error: unknown): string {
  const [line = ""] = messageOf(error).split("\n", 1);
  return sentence(line.replace(/^\w+\.\w+: (Error: )?/, ""));
}
