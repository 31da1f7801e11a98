import { z } from "zod";

export const memoryConfig = z.strictObject({}).prefault({});

export type MemoryConfig = z.output<typeof memoryConfig>;
