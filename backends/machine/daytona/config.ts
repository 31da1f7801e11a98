import { z } from "zod";
import { cpu, image, megabytes, passthrough } from "../shared_settings.ts";

export const daytonaConfig = z.strictObject({
  workspace: z.string().min(1).optional().describe("The sandbox's name. It is created if there is none."),
  api_url: z.url({ protocol: /^https?$/ }).optional().describe("By default, https://app.daytona.io/api."),
  region: z.string().optional().describe("Where a new sandbox is created, such as us or eu."),
  image,
  cpu: cpu.describe("The cores of a new sandbox. 0 means the service's default."),
  memory_mb: megabytes.describe("The memory of a new sandbox, rounded up to whole GB."),
  disk_mb: megabytes.describe("Its disk, rounded up to whole GB."),
  timeout_idle_seconds: z.int().min(1).optional().describe("How long it stays awake with nothing to do."),
  env_passthrough: passthrough,
}).prefault({});

export type DaytonaConfig = z.output<typeof daytonaConfig>;
