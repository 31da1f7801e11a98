import { z } from "zod";

export const rlConfig = z.strictObject({}).prefault({});

export type RlConfig = z.output<typeof rlConfig>;
