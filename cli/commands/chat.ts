import type { Runtime } from "../../mod.ts";
import { readText } from "../../runtime/config/read_text.ts";
import { MAX_FRAME_BYTES } from "../../runtime/lib/limits.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { type ChatFlags, ChatRepl } from "../ui/chat_repl.ts";
import { formatTable, formatTime } from "../ui/format.ts";
import { stderr, stdout } from "../ui/output.ts";

export async function chat(flags: ChatFlags): Promise<number> {
  await using runtime = await openRuntime(flags);
  if (flags.list) return listChats(runtime, flags);

  await using repl = new ChatRepl(runtime, flags);
  await repl.open(flags.continue ? latestChat(runtime) : flags.resume);

  if (flags.query === undefined) return await repl.converse();
  return await repl.say(
    flags.query === "-" ? await readText(Deno.stdin.readable, "stdin", MAX_FRAME_BYTES) : flags.query,
  );
}

function latestChat(runtime: Runtime): string {
  const [latest] = runtime.listChats({ limit: 1 });
  if (!latest) throw new UsageError("There is no chat to go on with. Leave out --continue to start one.");
  return latest.id;
}

function listChats(runtime: Runtime, { json }: SharedFlags): number {
  const chats = runtime.listChats({ limit: 50 });
  const rows = chats.map(({ id, last_active, message_count, title }) => {
    return [id, formatTime(last_active), `${message_count}`, visible(title)];
  });

  if (json) stdout.json(chats, { compact: true });
  else if (rows.length === 0) stderr.line("There are no chats yet.");
  else stdout.line(formatTable([["CHAT", "LAST ACTIVE", "MESSAGES", "TITLE"], ...rows]));
  return EXIT.success;
}
