import { join } from "node:path";
import { findProgram } from "./programs.ts";

const [BUSYBOX, BASH] = [findProgram("busybox"), findProgram("bash-static")];

export const CAN_BUILD_ROOTFS = BUSYBOX !== undefined && BASH !== undefined;

/** Makes `folder` the root of a system with only busybox and bash, the minimum that a backend must work with. */
export async function buildRootfs(folder) {
  for (const name of ["bin", "etc", "tmp", "workspace", "proc", "sys", "dev", "root", "var/tmp"]) {
    await Deno.mkdir(join(folder, name), { recursive: true });
  }
  await Deno.chmod(join(folder, "tmp"), 0o1777);
  await Deno.copyFile(BUSYBOX, join(folder, "bin/busybox"));
  await Deno.copyFile(BASH, join(folder, "bin/bash"));

  const { stdout } = await new Deno.Command(BUSYBOX, { args: ["--list"] }).output();
  for (const name of new TextDecoder().decode(stdout).split("\n").filter((name) => name && name !== "busybox")) {
    Deno.symlinkSync("busybox", join(folder, "bin", name));
  }

  await Deno.writeTextFile(join(folder, "etc/passwd"), "root:x:0:0::/root:/bin/sh\n");
  await Deno.writeTextFile(join(folder, "etc/group"), "root:x:0:\n");
  return folder;
}
