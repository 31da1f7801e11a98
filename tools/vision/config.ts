import { z } from "zod";

export const visionConfig = z.object({});
