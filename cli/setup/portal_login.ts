import type { Portal } from "../../tools/setup/model_settings.ts";
import { Interruption } from "../interruption.ts";
import { stderr } from "../ui/output.ts";

/** Logs in to Nous Portal, which needs no terminal. Returns `false` if the user interrupts it. */
export async function portalLogin(portal: Portal): Promise<boolean> {
  using interruption = new Interruption();
  const { signal } = interruption;

  try {
    await portal.logIn({
      signal,
      onCode: ({ url, code }) => stderr.line(`Open ${url} in a browser, and confirm the code ${code}. Waiting...`),
    });
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  }

  stderr.line("Logged in to Nous Portal.");
  return true;
}
