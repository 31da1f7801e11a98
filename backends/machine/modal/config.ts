import { z } from "zod";
import { cpu, image, megabytes, passthrough } from "../shared_settings.ts";

/** The longest that Modal lets a sandbox live. */
const DAY_SECONDS = 86_400;

const name = z.string().regex(/^[\w.-]{1,63}$/, "Expected up to 63 letters, digits, dashes, periods and underscores");

export const modalConfig = z.strictObject({
  app: name.default("talaria").describe("The app that holds the sandbox. It is created if there is none."),
  sandbox: name.optional().describe("The sandbox's name. By default, each workspace has one of its own."),
  volume: name.optional().describe("The Volume that keeps the workspace. By default, it is named like the sandbox."),
  environment: name.optional().describe("The Modal environment. By default, that of the profile."),
  image,
  cpu,
  memory_mb: megabytes.describe("Its memory. By default, the service's."),
  timeout_idle_seconds: z.int().min(1).optional().describe("How long it stays awake with nothing to do."),
  timeout_seconds: z.int().min(1).max(DAY_SECONDS).default(DAY_SECONDS)
    .describe("How long one sandbox may live, busy or not."),
  env_passthrough: passthrough,
}).prefault({});

export type ModalConfig = z.output<typeof modalConfig>;
