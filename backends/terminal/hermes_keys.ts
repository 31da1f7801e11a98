/** Hermes' flat spelling of the providers' settings. */

import { z } from "zod";
import type { ProviderSections } from "./config.ts";
import { cpu, megabytes, variableName } from "./shared_settings.ts";

const text = z.string().optional();
const flag = z.boolean().optional();

export const hermesKeys = z.object({
  docker_image: text,
  docker_volumes: z.array(z.string()).optional(),
  docker_forward_env: z.array(variableName).optional(),
  docker_env: z.record(variableName, z.coerce.string()).optional(),
  docker_mount_cwd_to_workspace: flag,
  docker_run_as_host_user: flag,
  docker_network: flag,
  docker_extra_args: z.array(z.string()).optional(),
  singularity_image: text,
  daytona_image: text,
  modal_image: text,
  container_cpu: cpu,
  container_memory: megabytes,
  container_disk: megabytes,
  container_persistent: flag,
  lifetime_seconds: z.int().min(1).optional(),
  ssh_host: text,
  ssh_user: text,
  ssh_port: z.int().min(1).max(65_535).optional(),
  ssh_key: text,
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
