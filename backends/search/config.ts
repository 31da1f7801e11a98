import { z } from "zod";

export const searchConfig = z.object({});
