import { rm } from "node:fs/promises";
import { join } from "node:path";
import { unusableCache } from "../process/deno_command.ts";
import { pipesOf } from "./file_protocol.ts";

/** Makes the pair of named pipes over which one sandbox talks to the file process, and gives the name of that channel. */
export async function makeChannel(folder: string): Promise<string> {
  const channel = join(folder, crypto.randomUUID());

  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const { success, stderr } = await new Deno.Command("mkfifo", {
      args: ["-m", "600", ...Object.values(pipesOf(channel))],
      cwd: "/",
      clearEnv: true,
      env: { PATH: `/usr/bin:/bin:${Deno.env.get("PATH") ?? ""}` },
    }).output();

    if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
    return channel;
  } catch (cause) {
    throw unusableCache(folder, cause);
  }
}

export async function removeChannel(channel: string): Promise<void> {
  for (const pipe of Object.values(pipesOf(channel))) await rm(pipe, { force: true }).catch(() => {});
}
