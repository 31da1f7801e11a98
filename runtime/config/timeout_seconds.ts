import { z } from "zod";
import { MAX_TIMER_MS } from "../lib/limits.ts";

export const timeoutSeconds = z.number().positive().max(Math.floor(MAX_TIMER_MS / 1000));
