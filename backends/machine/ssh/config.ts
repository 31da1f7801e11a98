import { z } from "zod";
import { passthrough } from "../shared_settings.ts";

export const sshConfig = z.strictObject({
  host: z.string().optional().describe("The machine's name or address."),
  user: z.string().optional().describe("By default, your name on this machine."),
  port: z.int().min(1).max(65_535).optional().describe("By default, 22."),
  identity_file: z.string().optional().describe("A private key. By default, the agent's and the usual files."),
  passphrase: z.string().optional().describe("Of that key."),
  password: z.string().optional().describe("For a server that takes one in place of a key."),
  known_hosts: z.string().optional().describe("By default, ~/.ssh/known_hosts."),
  strict_host_key_checking: z.boolean().default(false)
    .describe("Refuse a host that known_hosts does not list, instead of adding it. A changed key is always refused."),
  request_pty: z.boolean().default(false).describe("Give commands a terminal, unless the call says otherwise."),
  keep_alive: z.number().min(0).default(30).describe("Seconds between signs of life. 0 sends none."),
  env_passthrough: passthrough,
}).prefault({});

export type SshConfig = z.output<typeof sshConfig>;
