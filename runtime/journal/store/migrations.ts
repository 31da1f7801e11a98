import { BOARD } from "./schemas/board.ts";
import { CHAT_ENDPOINTS } from "./schemas/chat_endpoints.ts";
import { CHATS } from "./schemas/chats.ts";
import { DIRECT_MESSAGES } from "./schemas/direct_messages.ts";
import { JOBS } from "./schemas/jobs.ts";
import { RUN_SIZES } from "./schemas/run_sizes.ts";
import { RUNS } from "./schemas/runs.ts";

/** Step n takes a store from schema version n to n + 1. A step that has been released never changes. */
export const MIGRATIONS: readonly string[] = [RUNS, CHATS, JOBS, BOARD, DIRECT_MESSAGES, CHAT_ENDPOINTS, RUN_SIZES];
