import { CODE_MINUTES } from "../../runtime/apps/chat/pairings.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { formatTable } from "../ui/format.ts";
import { stderr, stdout } from "../ui/output.ts";

export async function pairingNew(flags: SharedFlags & { chatOnly?: boolean }): Promise<number> {
  await using runtime = await openRuntime(flags);
  const code = runtime.pairings.newCode({ approves: !flags.chatOnly });

  if (flags.json) stdout.json({ code }, { compact: true });
  else stdout.line(code);
  stderr.line(`With \`talaria serve\` running, send your Telegram bot "/pair ${code}" within ${CODE_MINUTES} minutes.`);
  return EXIT.success;
}

export async function pairingList(flags: SharedFlags): Promise<number> {
  await using runtime = await openRuntime(flags);
  const pairings = runtime.pairings.list();
  const rows = pairings.map(({ account, name, approves }) => [account, visible(name), approves ? "yes" : "no"]);

  if (flags.json) stdout.json(pairings, { compact: true });
  else if (rows.length === 0) stderr.line("No account is paired. Make a code with `talaria pairing new`.");
  else stdout.line(formatTable([["ACCOUNT", "NAME", "APPROVES"], ...rows]));
  return EXIT.success;
}

export async function pairingRevoke(flags: SharedFlags, account: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  runtime.pairings.revoke(account);
  stderr.line(`${account} is no longer paired.`);
  return EXIT.success;
}
