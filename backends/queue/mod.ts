import { fetchExtra } from "../../runtime/extras/mod.ts";
import type { openBullMqQueue } from "./bullmq_queue.ts";

/** Loads BullMQ, and connects to the queue. */
export const openQueue: typeof openBullMqQueue = async (url, config, notify) => {
  await fetchExtra("queue", notify);
  return (await import("./bullmq_queue.ts")).openBullMqQueue(url, config, notify);
};
