/** Whether a process's main thread is running or ready to run, as the system reports it. A blocked one is not. */
export async function isRunnable(pid: number): Promise<boolean> {
  try {
    if (Deno.build.os === "linux") return /^State:\s*R/m.test(Deno.readTextFileSync(`/proc/${pid}/status`));

    const { stdout } = await new Deno.Command("/bin/ps", { args: ["-o", "state=", "-p", String(pid)] }).output();
    return new TextDecoder().decode(stdout).trim().startsWith("R");
  } catch {
    return false;
  }
}
