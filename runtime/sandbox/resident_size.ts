/** The bytes of memory that a process holds, by the system's account. 0 if the process is gone. */
export async function residentSize(pid: number): Promise<number> {
  try {
    if (Deno.build.os === "linux") {
      const status = Deno.readTextFileSync(`/proc/${pid}/status`);
      const kilobytes = Array.from(status.matchAll(/^Vm(?:RSS|Swap):\s*(\d+)/gm), ([, amount]) => Number(amount));
      return 1024 * kilobytes.reduce((sum, amount) => sum + amount, 0);
    }

    const { stdout } = await new Deno.Command("/bin/ps", { args: ["-o", "rss=", "-p", String(pid)] }).output();
    return 1024 * Number(new TextDecoder().decode(stdout));
  } catch {
    return 0;
  }
}
