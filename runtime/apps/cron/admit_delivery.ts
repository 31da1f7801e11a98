import type { Kernel } from "../../kernel.ts";
import type { Scope } from "../../tool/scope.ts";

/** Throws unless the operator's rules about `send_message` let this scope send the message, or someone approves it. */
export async function admitDelivery(
  { dispatcher: { gate } }: Kernel,
  args: { target: string; message: string },
  { scope, runId = "", signal }: { scope: Scope; runId?: string; signal: AbortSignal },
): Promise<void> {
  const intent = { effects: ["network", "write"] as const };
  await gate.admit({ tool: "send_message", args, intent, scope, runId, id: 0, signal, onVerdict() {} });
}
