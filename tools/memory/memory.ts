import { join } from "node:path";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";
import { changeEntries } from "./change_entries.ts";
import type { MemoryConfig } from "./config.ts";
import { formatEntries } from "./entries.ts";
import { MemoryFile } from "./memory_file.ts";
import type { MemoryRequest } from "./mod.ts";

const TARGETS = {
  memory: { file: "MEMORY.md", title: "MEMORY (your notes)", enabled: "memory_enabled", limit: "memory_char_limit" },
  user: { file: "USER.md", title: "USER PROFILE", enabled: "user_profile_enabled", limit: "user_char_limit" },
} as const;

type Target = typeof TARGETS[keyof typeof TARGETS];

/** The agent's notes and the user's profile, in `memories/` of the home folder. */
export class Memory {
  readonly #home: string;
  readonly #config: MemoryConfig;
  /** The file lock keeps processes apart. This keeps our own calls in order, and spares them polling for it. */
  readonly #turns = new Locks();

  constructor(home: string, config: MemoryConfig) {
    this.#home = home;
    this.#config = config;
  }

  perform(request: MemoryRequest, signal: AbortSignal) {
    const { action, target } = request;
    const { enabled } = TARGETS[target];
    if (!this.#config[enabled]) {
      throw new ToolError("unavailable", `The target "${target}" is turned off. Set memory.${enabled} to true.`);
    }

    return this.#turns.hold([target], signal, async () => {
      const file = this.#fileOf(TARGETS[target]);
      const { entries, ...said } = action === "read"
        ? { entries: await file.read() }
        : await file.update((stored) => changeEntries(stored, request), signal);

      const usage = file.usage(entries);
      return { success: true as const, target, entries, usage, entry_count: entries.length, ...said };
    });
  }

  async briefing(): Promise<string | undefined> {
    const enabled = Object.values(TARGETS).filter((target) => this.#config[target.enabled]);
    const sections = await Promise.all(enabled.map((target) => this.#section(target)));

    return sections.filter((section) => section !== undefined).join("\n\n") || undefined;
  }

  /** A file that cannot be read must not keep a chat from starting. */
  async #section(target: Target): Promise<string | undefined> {
    const file = this.#fileOf(target);

    try {
      const entries = await file.read();
      return entries.length > 0 ? `${target.title} [${file.usage(entries)}]\n${formatEntries(entries)}` : undefined;
    } catch (error) {
      return `${target.title} could not be read. ${messageOf(error)}`;
    }
  }

  #fileOf({ file, limit }: Target): MemoryFile {
    return new MemoryFile(join(this.#home, "memories", file), this.#config[limit]);
  }
}
