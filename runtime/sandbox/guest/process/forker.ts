import { compileFilter } from "../../../process/seccomp.ts";
import { pipesOf } from "../../file_protocol.ts";
import { allowList, installFilter } from "./kernel_limits.ts";
import { cString, type Libc, OpenMode } from "./libc.ts";
import { socketOf } from "./options.ts";

const [MADV_DONTFORK, MADV_DOFORK, MADV_COLLAPSE] = [10, 11, 25];
const [AF_UNIX, SOCK_STREAM] = [1, 1];
const [PR_SET_PDEATHSIG, SIGKILL] = [1, 9];

/** The descriptors of a template, by what its child does with them. Deno holds copies of the standard streams. */
interface Descriptors {
  host: number[];
  errors: number[];
  pipes: [name: keyof ReturnType<typeof pipesOf>, fd: number][];
  files: number[];
  others: number[];
}

/**
 * Forks this process, which must have been started with V8's `--single-threaded`. Deno's few other threads are idle,
 * and are not copied. A child shares no descriptor with its template or with another child.
 */
export class Forker {
  readonly #libc: Libc;
  readonly #filter = allowList();
  readonly #templatePid = Deno.pid;
  readonly #descriptors: Descriptors;
  readonly #address: Uint8Array<ArrayBuffer>;
  readonly #status = new Int32Array(1);

  constructor(libc: Libc, channel: string) {
    this.#libc = libc;
    this.#keepMemoryInChildren();

    // A socket's path can have only about 100 bytes, so it is reached through a descriptor of its folder.
    const [, folder = "", name] = /^(.*)\/(.*)$/s.exec(socketOf(channel))!;
    const folderFd = libc.open(folder, OpenMode.read);
    this.#address = Uint8Array.of(AF_UNIX, 0, ...cString(`/proc/self/fd/${folderFd}/${name}`));
    this.#descriptors = sortDescriptors(libc.descriptors(), channel, folderFd);
  }

  /** Creates the pipes of the next child. */
  makePipes(channel: string): void {
    for (const path of Object.values(pipesOf(channel))) {
      this.#libc.check(`Creating the pipe ${path}`, this.#libc.call.mkfifo(cString(path), 0o600));
    }
  }

  /** Makes a new connection to the host, and returns its descriptor. */
  connect(): number {
    const { call } = this.#libc;
    const socket = this.#libc.check("socket", call.socket(AF_UNIX, SOCK_STREAM, 0));

    try {
      this.#libc.check("Connecting to the host", call.connect(socket, this.#address, this.#address.length));
      return socket;
    } catch (error) {
      call.close(socket);
      throw error;
    }
  }

  /** Returns the child's process id in the template, and 0 in the child. The template's `host` is closed. */
  fork(host: number): number {
    let pid;
    try {
      return pid = this.#libc.check("fork", this.#libc.call.fork());
    } finally {
      if (pid !== 0) this.#libc.call.close(host);
    }
  }

  /** In a new child: gives it descriptors of its own, in place of the template's, and then confines it. */
  setUpChild(host: number, channel?: string): void {
    const libc = this.#libc;
    const descriptors = this.#descriptors;

    libc.call.prctl(PR_SET_PDEATHSIG, BigInt(SIGKILL), 0n, 0n, 0n);
    if (libc.call.getppid() !== this.#templatePid) Deno.exit(1);
    Object.defineProperty(Deno, "pid", { value: libc.call.getpid() });

    libc.moveTo(host, descriptors.host);
    libc.moveTo(libc.open("/dev/null", OpenMode.write), descriptors.errors);
    // A copy of a descriptor shares its offset, so each file is opened again.
    for (const fd of descriptors.files) libc.moveTo(libc.open(`/proc/self/fd/${fd}`, OpenMode.read), [fd]);
    for (const fd of descriptors.others) libc.call.close(fd);

    for (const [name, fd] of channel === undefined ? [] : descriptors.pipes) {
      libc.moveTo(libc.open(pipesOf(channel!)[name], OpenMode.readWrite), [fd]);
    }
    installFilter(libc, this.#filter);
  }

  /** Waits for a child to end, and returns its exit status or the signal that killed it. */
  wait(pid: number): { code: number; signal: number } {
    while (this.#libc.call.waitpid(pid, this.#status, 0) !== pid && this.#libc.call.kill(pid, 0) === 0);
    return { code: this.#status[0]! >> 8, signal: this.#status[0]! & 0x7f };
  }

  kill(pid: number): void {
    this.#libc.call.kill(pid, SIGKILL);
  }

  /** A huge page costs a fork no more than a small one does. Before Linux 6.1, this has no effect. */
  useHugePages(): void {
    for (const { start, length, writtenBytes } of this.#libc.mappings("smaps")) {
      if (writtenBytes > length / 3n) this.#libc.call.madvise(start, length, MADV_COLLAPSE);
    }
  }

  /**
   * V8 marks its memory as not to be copied by `fork`, including what it maps later. A filter turns that advice into a
   * no-op, and the marks that it has already made are removed.
   */
  #keepMemoryInChildren(): void {
    const when = { argument: 2, is: MADV_DONTFORK };
    installFilter(this.#libc, compileFilter([{ call: "madvise", action: { errno: 0 }, when }], "allow"));

    for (const { start, length } of this.#libc.mappings()) this.#libc.call.madvise(start, length, MADV_DOFORK);
  }
}

function sortDescriptors(targets: Map<number, string>, channel: string, folderFd: number): Descriptors {
  const sorted: Descriptors = { host: [], errors: [], pipes: [], files: [], others: [] };
  const ending = (path: string) => path.slice(path.lastIndexOf("/"));
  const { requests, replies } = pipesOf(channel);

  for (const [fd, target] of targets) {
    if (target === targets.get(0) || target === targets.get(1)) sorted.host.push(fd);
    else if (target === targets.get(2)) sorted.errors.push(fd);
    else if (target.endsWith(ending(requests))) sorted.pipes.push(["requests", fd]);
    else if (target.endsWith(ending(replies))) sorted.pipes.push(["replies", fd]);
    else if (target.startsWith("/") && target !== "/dev/null" && fd !== folderFd) sorted.files.push(fd);
    else sorted.others.push(fd);
  }
  return sorted;
}
