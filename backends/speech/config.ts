import { z } from "zod";

export const ttsConfig = z.strictObject({}).prefault({});
