import { z } from "zod";
import { MAX_TIMER_MS, MIB } from "../../runtime/lib/limits.ts";
import { BACKENDS } from "./backend_names.ts";
import { daytonaConfig } from "./daytona/config.ts";
import { dockerConfig } from "./docker/config.ts";
import { modalConfig } from "./modal/config.ts";
import { cpu, megabytes, variableName } from "./shared_settings.ts";
import { singularityConfig } from "./singularity/config.ts";
import { sshConfig } from "./ssh/config.ts";

/** A command's timeout, in seconds. */
export const commandTimeout = z.number().positive().max(Math.floor(MAX_TIMER_MS / 1000));

/** Text that is passed to a shell: a command or a folder. */
export const shellText = z.string().refine((text) => !text.includes("\0"), "A shell cannot take a NUL character here");

const providerSections = z.object({
  docker: dockerConfig,
  ssh: sshConfig,
  singularity: singularityConfig,
  daytona: daytonaConfig,
  modal: modalConfig,
});

const text = z.string().optional();
const flag = z.boolean().optional();

/** Hermes' flat spelling of the providers' settings. */
const hermesKeys = z.object({
  docker_image: text.describe("Hermes' key for docker.image."),
  docker_volumes: z.array(z.string()).optional().describe("Hermes' key for docker.binds."),
  docker_forward_env: z.array(variableName).optional().describe("Hermes' key for docker.env_passthrough."),
  docker_env: z.record(variableName, z.coerce.string()).optional().describe("Hermes' key for docker.env."),
  docker_mount_cwd_to_workspace: flag.describe("Hermes' key for docker.mount_workspace."),
  docker_run_as_host_user: flag.describe("Hermes' key for docker.run_as_host_user."),
  docker_network: flag.describe("Hermes' key: false means docker.network_mode: none."),
  docker_extra_args: z.array(z.string()).optional().describe(
    "Hermes' key. The Docker backend refuses to start with any.",
  ),
  singularity_image: text.describe("Hermes' key for singularity.image."),
  daytona_image: text.describe("Hermes' key for daytona.image."),
  modal_image: text.describe("Hermes' key for modal.image."),
  container_cpu: cpu.describe("Hermes' key for cpu on Docker, Daytona and Modal."),
  container_memory: megabytes.describe("Hermes' key for memory_mb on Docker, Daytona and Modal."),
  container_disk: megabytes.describe("Hermes' key for daytona.disk_mb."),
  container_persistent: flag.describe("Hermes' key for docker.persistent."),
  lifetime_seconds: z.int().min(1).optional().describe("Hermes' key for timeout_idle_seconds on Daytona and Modal."),
  ssh_host: text.describe("Hermes' key for ssh.host."),
  ssh_user: text.describe("Hermes' key for ssh.user."),
  ssh_port: z.int().min(1).max(65_535).optional().describe("Hermes' key for ssh.port."),
  ssh_key: text.describe("Hermes' key for ssh.identity_file."),
});

export const terminalConfig = z.strictObject({
  backend: z.enum(BACKENDS).default("local").describe("Where commands run, and where the file tools work."),
  timeout: commandTimeout.default(180)
    .describe("Seconds that a command may run, unless the call gives its own timeout."),
  max_output_bytes: z.int().min(256).max(4 * MIB).default(MIB)
    .describe("Bytes kept of each of stdout and stderr. Past this, the middle is dropped."),
  env_passthrough: z.array(variableName).default([])
    .describe("Names of variables, from the environment or .env, that commands get beside the harmless ones."),
  cwd: z.string().default(".")
    .describe("The workspace on a remote backend. The local backend ignores it."),
  tmux: z.union([z.boolean(), z.string()]).default(false)
    .describe("Show commands and processes in a tmux session: true, or the session's name."),
  local: z.strictObject({
    sandbox: z.boolean().default(true).describe(
      "Run local commands, background processes and native scripts in an OS sandbox.",
    ),
    network: z.boolean().default(true).describe("Whether programs in that sandbox can use the network."),
  }).refine(({ sandbox, network }) => sandbox || network, {
    path: ["network"],
    message: "Only the sandbox can switch the network off. Set terminal.local.sandbox to true",
  }).prefault({}),
  ...providerSections.shape,
  ...hermesKeys.shape,
}).transform((terminal) => ({ ...terminal, ...withHermesKeys(terminal, terminal) })).prefault({});

export type ProviderSections = z.output<typeof providerSections>;
export type TerminalConfig = z.output<typeof terminalConfig>;

/** Fills the unset values of each provider's section from the flat keys. Lists and maps are merged. */
function withHermesKeys(flat: z.output<typeof hermesKeys>, sections: ProviderSections): ProviderSections {
  const { docker, ssh, singularity, daytona, modal } = sections;
  const size = { cpu: flat.container_cpu, memory_mb: flat.container_memory };
  const hosted = { ...size, timeout_idle_seconds: flat.lifetime_seconds };

  return {
    docker: withFallbacks({
      ...docker,
      binds: [...docker.binds, ...flat.docker_volumes ?? []],
      env_passthrough: [...docker.env_passthrough, ...flat.docker_forward_env ?? []],
      env: { ...flat.docker_env, ...docker.env },
    }, {
      ...size,
      image: flat.docker_image,
      network_mode: flat.docker_network === false ? "none" : undefined,
      persistent: flat.container_persistent,
      mount_workspace: flat.docker_mount_cwd_to_workspace,
      run_as_host_user: flat.docker_run_as_host_user,
    }),
    ssh: withFallbacks(ssh, {
      host: flat.ssh_host,
      user: flat.ssh_user,
      port: flat.ssh_port,
      identity_file: flat.ssh_key,
    }),
    singularity: withFallbacks(singularity, { image: flat.singularity_image }),
    daytona: withFallbacks(daytona, { ...hosted, image: flat.daytona_image, disk_mb: flat.container_disk }),
    modal: withFallbacks(modal, { ...hosted, image: flat.modal_image }),
  };
}

/** Skips empty strings, because Hermes' own config file uses them for keys that are not set. */
function withFallbacks<Section extends object>(section: Section, fallbacks: Partial<NoInfer<Section>>): Section {
  const given = Object.entries(fallbacks).filter(([, value]) => value !== undefined && value !== "");
  return { ...Object.fromEntries(given), ...section };
}
