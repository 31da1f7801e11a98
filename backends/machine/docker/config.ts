import { z } from "zod";
import { resembles } from "../../../runtime/lib/nearest.ts";
import { cpu, image, megabytes, passthrough, variableName } from "../shared_settings.ts";

/** The names that `cap_drop` acts on. A container has no other capability, so the engine never sees the list. */
const DROPPABLE = ["ALL", "DAC_OVERRIDE", "CHOWN", "FOWNER", "SETUID", "SETGID"];

const droppedCapability = z.string().refine((text) => {
  const name = text.toUpperCase().replace(/^CAP_/, "");
  return [...DROPPABLE, "FSETID"].includes(name) || !DROPPABLE.some((known) => resembles(name, known));
}, `Expected a capability, such as ${DROPPABLE.join(", ")}`);

export const dockerConfig = z.strictObject({
  host: z.string().optional().describe("The engine, as in DOCKER_HOST, which is the default."),
  image,
  persistent: z.boolean().optional().describe("Whether commands share one container, as they do by default."),
  read_only: z.boolean().default(false).describe("Make the image's own files read-only."),
  network_mode: z.string().optional().describe("Such as bridge or none. By default, the engine's."),
  cap_drop: z.array(droppedCapability).optional().describe(
    "Capabilities to take from the few that it has. ALL takes them all.",
  ),
  cap_add: z.array(z.string()).optional().describe("Capabilities to add after that."),
  user: z.union([z.string(), z.int()]).optional().describe("Such as 1000:1000. By default, the image's."),
  run_as_host_user: z.boolean().optional().describe("Run as your own uid and gid, unless user is set."),
  working_dir: z.string().default("/workspace").describe("The workspace, unless terminal.cwd is set."),
  mount_workspace: z.boolean().optional().describe("Bind this machine's workspace there."),
  binds: z.array(z.string()).default([]).describe("Each as host:container, with :ro or :rw."),
  env: z.record(variableName, z.coerce.string()).default({}).describe("Variables that are no secret."),
  env_passthrough: passthrough,
  credential_files: z.array(z.string()).default([]).describe("Files of this machine to lay in /run/secrets."),
  cpu,
  memory_mb: megabytes.describe("Its memory. By default, 5120. 0 means no limit."),
  pids_limit: z.int().min(0).default(256).describe("The most processes. 0 means no limit."),
}).prefault({});

export type DockerConfig = z.output<typeof dockerConfig>;
