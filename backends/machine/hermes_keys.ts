/** Hermes' flat spelling of the providers' settings. */

import { z } from "zod";
import type { ProviderSections } from "./config.ts";
import { cpu, megabytes, variableName } from "./shared_settings.ts";

const text = z.string().optional();
const flag = z.boolean().optional();

export const hermesKeys = z.object({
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

/** Each provider's section, with the flat keys wherever it has no value of its own. Lists and maps are joined. */
export function withHermesKeys(flat: z.output<typeof hermesKeys>, sections: ProviderSections): ProviderSections {
  const { docker, ssh, singularity, daytona, modal } = sections;
  const size = { cpu: flat.container_cpu, memory_mb: flat.container_memory };
  const hosted = { ...size, timeout_idle_seconds: flat.lifetime_seconds };

  return {
    docker: filled({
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
    ssh: filled(ssh, { host: flat.ssh_host, user: flat.ssh_user, port: flat.ssh_port, identity_file: flat.ssh_key }),
    singularity: filled(singularity, { image: flat.singularity_image }),
    daytona: filled(daytona, { ...hosted, image: flat.daytona_image, disk_mb: flat.container_disk }),
    modal: filled(modal, { ...hosted, image: flat.modal_image }),
  };
}

/** Hermes' own file leaves a key blank to mean that it is not set. */
function filled<Section extends object>(section: Section, fallbacks: Partial<NoInfer<Section>>): Section {
  const given = Object.entries(fallbacks).filter(([, value]) => value !== undefined && value !== "");
  return { ...Object.fromEntries(given), ...section };
}
