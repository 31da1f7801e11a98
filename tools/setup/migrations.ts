import { BATCH_FOLDERS } from "../../runtime/apps/batch/results/schema.ts";
import { CHAT_CONTEXTS, CHAT_ENDPOINTS, CHATS, DIRECT_MESSAGES } from "../../runtime/apps/chat/schema.ts";
import { JOBS } from "../../runtime/apps/cron/schema.ts";
import { WEBHOOKS, WEBHOOKS_OF_RESUMES, WEBHOOKS_OF_WAITS } from "../../runtime/apps/webhooks/schema.ts";
import {
  ATTACHED_CLIENTS,
  RUN_SIZES,
  RUNS,
  WAITS,
  WORKSPACES_AND_METADATA,
} from "../../runtime/journal/store/schema.ts";
import { BOARD } from "../kanban/tables.ts";

/** Step n takes a store from schema version n to n + 1. A step that has been released never changes. */
export const MIGRATIONS: readonly string[] = [
  RUNS,
  CHATS,
  JOBS,
  BOARD,
  DIRECT_MESSAGES,
  CHAT_ENDPOINTS,
  RUN_SIZES,
  WEBHOOKS,
  WORKSPACES_AND_METADATA,
  WAITS,
  WEBHOOKS_OF_WAITS,
  BATCH_FOLDERS,
  CHAT_CONTEXTS,
  ATTACHED_CLIENTS,
  WEBHOOKS_OF_RESUMES,
];
