import { unlessThrown } from "../../../lib/errors.ts";
import { sendReady } from "../host_connection.ts";
import { dropPermissions } from "./drop_permissions.ts";
import { Forker } from "./forker.ts";
import { allowList, dropInheritedFiles, installFilter, volunteerForOomKiller } from "./kernel_limits.ts";
import { Libc } from "./libc.ts";
import { CANNOT_FORK_STATUS, type GuestOptions, pathsOf } from "./options.ts";
import { Template, type TemplateHooks } from "./template.ts";

/**
 * Takes away all that the process needed to boot, and tells the host that it is ready for a user's script. In a
 * template, this resolves only in each child that it forks.
 */
export async function isolate(options: GuestOptions, hooks: TemplateHooks): Promise<void> {
  // Nobody sees these stack traces, and formatting one is slow.
  Error.stackTraceLimit = 0;
  // V8 reads the machine's time zone when it first needs it, and later the kernel would refuse.
  new Date(0).getTimezoneOffset();

  const paths = pathsOf(options).read;
  if (options.warmUp) return await serveAsTemplate(options.channel, paths, hooks);

  if (Deno.build.os === "linux") confineIfPossible(paths);
  dropPermissions(paths);
  hooks.preload();
  sendReady();
}

async function serveAsTemplate(channel: string, paths: string[], hooks: TemplateHooks): Promise<void> {
  const libc = new Libc();
  let template;

  try {
    limitInheritance(libc, paths);
    template = new Template(libc, new Forker(libc, channel), hooks);
    dropPermissions(paths);
    await template.prepare();
  } catch (error) {
    console.error((error as Error).message);
    Deno.exit(CANNOT_FORK_STATUS);
  }
  await template.serve();
}

function confineIfPossible(paths: string[]): void {
  try {
    const libc = new Libc();
    limitInheritance(libc, paths);
    installFilter(libc, allowList());
  } catch {
    // This machine has no seccomp or no /proc, as a template would have reported. Deno's permissions still hold.
  }
}

function limitInheritance(libc: Libc, paths: string[]): void {
  volunteerForOomKiller(libc);
  dropInheritedFiles(libc, paths.flatMap((path) => unlessThrown(() => Deno.realPathSync(path)) ?? []));
}
