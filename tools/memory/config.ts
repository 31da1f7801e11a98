import { z } from "zod";

/** At four bytes a character, a full file is still small enough to be read back. */
const charLimit = z.int().min(1).max(1_000_000);

export const memoryConfig = z.strictObject({
  memory_enabled: z.boolean().default(true).describe("Whether the memory tool keeps the model's own notes."),
  user_profile_enabled: z.boolean().default(true).describe("Whether it keeps notes on the user."),
  memory_char_limit: charLimit.default(2200).describe("The most characters in MEMORY.md."),
  user_char_limit: charLimit.default(1375).describe("The most characters in USER.md."),
}).prefault({});

export type MemoryConfig = z.output<typeof memoryConfig>;
