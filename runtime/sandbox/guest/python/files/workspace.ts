import { FileType } from "../../../file_operations.ts";
import type { HostLink } from "../../host_link.ts";
import type { EmscriptenModule, FileSystem, Stream } from "../pyodide.ts";
import { HostFiles } from "./host_files.ts";
import { emscriptenStat, type HostNode, hostStream } from "./host_stream.ts";
import { Flag, OpenFiles } from "./open_files.ts";

/**
 * The interpreter's own files, and the run's temporary folder. Every other path is the host's. The standard library
 * looks at `/lib` and `/share/locale` by itself, which on the host would be questions for the user.
 */
const OWN_PATHS = [
  "lib$",
  String.raw`lib/python3[\d.]+(\.zip)?`,
  "share/locale",
  "talaria",
  "proc/self",
  "dev/(null|stdin|stdout|stderr|fd|tty|u?random|talaria)",
];
const IN_MEMORY = new RegExp(`^/(${OWN_PATHS.join("|")})(/|$)`);

/** As in `workspace.py`. */
const UMASK_PATH = "/proc/self/umask";
const USUAL_UMASK = 0o022;
const MAX_NAME_LENGTH = 255;

const ANCESTOR = {
  mode: FileType.folder | 0o755,
  size: 0,
  ino: 1,
  nlink: 1,
  uid: 0,
  gid: 0,
  atime: 0,
  mtime: 0,
  ctime: 0,
};

// Emscripten's functions differ in all but their first argument, a path.
type PathFunction = (path: string, ...rest: never[]) => unknown;

/**
 * Puts the host's files under Python, at their own paths. It takes over Emscripten's file system where that is given a
 * whole path, and not node by node, so that opening a file is one operation however deep it lies, and the host, which
 * alone can be trusted to, follows the links.
 */
export class Workspace {
  readonly host: HostFiles;
  readonly files: OpenFiles;
  readonly #module: EmscriptenModule;
  readonly #fs: FileSystem;
  #root = "/";
  #cwd = "/";
  /** The script's own, if it has set one. The host's applies to the host's files as well. */
  #umask?: number;
  /** `doctest` starts a debugger, which looks for this file. That is not worth a question to the user. */
  #debuggerSettings = "";

  constructor(module: EmscriptenModule, link: HostLink) {
    const { FS: fs, ERRNO_CODES: errnos } = this.#module = module;
    this.#fs = fs;
    this.host = new HostFiles(link, (name) => new fs.ErrnoError(errnos[name] ?? errnos.EIO!));
    this.files = new OpenFiles(this.host);

    for (const [name, onHost] of Object.entries(this.#onHost())) this.#route(name, onHost);
    this.#routeRename();
    this.#routeFolders();
    this.#applyUmask();
  }

  /** Costs nothing, whatever the workspace holds: no file is looked at until the script asks. */
  enter(root: string, home: string): void {
    this.files.abandon();
    this.#root = this.#cwd = root;
    this.#umask = undefined;
    this.#debuggerSettings = this.#absolute(`${home}/.pdbrc`);
  }

  #onHost(): Record<string, PathFunction> {
    const { host, files } = this;
    const unsupported = () => this.#fail("ENOTSUP");

    return {
      open: (path, flags: number, mode = 0o666) =>
        hostStream(this.#module, host, files, files.open(path, flags, mode), flags),
      stat: (path, dontFollow?: boolean) => emscriptenStat(this.#stat(path, dontFollow ? "lstat" : "stat")),
      readlink: (path) => this.#isKnownFolder(path) ? this.#fail("EINVAL") : host.do("readlink", path).target,
      mkdir: (path, mode: number) =>
        this.#isKnownFolder(path) ? this.#fail("EEXIST") : host.do("mkdir", path, { mode: mode & 0o7777 }),
      rmdir: (path) => host.do("rmdir", path),
      unlink: (path) => files.unlink(path),
      chmod: (path, mode: number) => host.do("chmod", path, { mode: mode & 0o7777 }),
      chown: () => this.#fail("EPERM"),
      statfs: unsupported,

      utime(path, atime: number | null, mtime: number | null) {
        files.at(path)?.flush();
        host.do("utime", path, { atime, mtime });
      },

      truncate(path, size: number) {
        const file = files.open(path, Flag.writeOnly, 0);
        file.truncate(size);
        files.close(file);
      },

      // What `access` asks. Listing a folder also asks for its parent, but only for a number to show.
      lookupPath: (path, { parent }: { parent?: boolean } = {}) => ({
        node: parent ? { id: 1 } : this.#stat(path, "stat"),
      }),

      readdir: (path) => {
        const entries = new Map(host.do("list", path).entries);
        for (const stream of this.#fs.streams) {
          if (stream?.path === path) Object.assign(stream.node, { entries });
        }
        return [".", "..", ...entries.keys()];
      },
    };
  }

  #route(name: string, onHost: PathFunction): void {
    const inMemory = Reflect.get(this.#fs, name);

    Reflect.set(this.#fs, name, (given: unknown, ...rest: never[]) => {
      if (typeof given !== "string") return inMemory(given, ...rest);

      const path = this.#absolute(given);
      if (IN_MEMORY.test(path)) return inMemory(path, ...rest);
      if (path === this.#debuggerSettings) this.#fail("ENOENT");

      if (given.endsWith("/") && name !== "mkdir") {
        if (name === "open" && rest[0]! & Flag.create) this.#fail("EISDIR");
        this.#requireFolder(path);
      }
      return onHost(path, ...rest);
    });
  }

  #applyUmask(): void {
    const fs = this.#fs;
    const { chmod, mkdir, open } = fs;
    const usualFor = (path: string) => IN_MEMORY.test(this.#absolute(path)) ? USUAL_UMASK : 0;
    const masked = (path: string, mode: number) => mode & ~(this.#umask ?? usualFor(path));

    fs.open = (path, flags, mode = 0o666) => open(path, flags, masked(path, mode));
    fs.mkdir = (path, mode = 0o777) => mkdir(path, masked(path, mode));
    fs.chmod = (path, mode, dontFollow) => {
      if (path === UMASK_PATH) this.#umask = mode & 0o777;
      else chmod(path, mode, dontFollow);
    };
  }

  /** The two functions that take a second path. */
  #routeRename(): void {
    const fs = this.#fs;
    const { rename, symlink } = fs;

    fs.rename = (...given) => {
      const [from = "", to = ""] = given.map((path) => this.#absolute(path));
      if (given.some((path) => path.endsWith("/"))) this.#requireFolder(from);

      if (IN_MEMORY.test(from) && IN_MEMORY.test(to)) return rename(from, to);
      if (IN_MEMORY.test(from) || IN_MEMORY.test(to)) return this.#moveAcross(from, to);

      this.files.rename(from, to);
      if (`${this.#cwd}/`.startsWith(`${from}/`)) this.#cwd = to + this.#cwd.slice(from.length);
    };

    // Deno lets only a process that may touch every file make a link.
    fs.symlink = (target, path) =>
      IN_MEMORY.test(this.#absolute(path)) ? symlink(target, this.#absolute(path)) : this.#fail("EPERM");
  }

  /** Scripts write a temporary file and move it into place, sometimes before they have closed it. */
  #moveAcross(from: string, to: string): void {
    const fs = this.#fs;
    const { mode } = fs.stat(from);
    if (!fs.isFile(mode)) this.#fail("EXDEV");

    fs.writeFile(to, fs.readFile(from, { flags: 0 }), { flags: Flag.writeOnly | Flag.create | Flag.truncate, mode });
    fs.chmod(to, mode);

    for (const old of fs.streams.filter((stream): stream is Stream => stream?.path === from)) {
      const { fd, position, flags } = old;
      const moved = fs.open(to, flags & ~(Flag.create | Flag.exclusive | Flag.truncate));

      fs.close(old);
      fs.streams[moved.fd] = null;
      fs.streams[fd] = Object.assign(moved, { fd, position });
    }
    fs.unlink(from);
  }

  #routeFolders(): void {
    const fs = this.#fs;
    const { lookupNode } = fs;

    fs.cwd = () => this.#cwd;
    fs.chdir = (given) => {
      const path = this.#absolute(given);
      this.#requireFolder(path);
      this.#cwd = path;
    };
    fs.lookupNode = (folder, name) =>
      "isOnHost" in folder ? { id: 1, mode: (folder as HostNode).entries?.get(name) } : lookupNode(folder, name);
  }

  /** The way down to the workspace is no secret, and resolving any path in it looks at each step. */
  #stat(path: string, op: "stat" | "lstat") {
    if (path !== this.#root && this.#isKnownFolder(path)) return ANCESTOR;

    const stat = this.host.do(op, path);
    const open = this.files.at(path)?.stat;
    return open?.ino === stat.ino ? { ...stat, size: open.size } : stat;
  }

  #requireFolder(path: string): void {
    if (!this.#isKnownFolder(path) && !this.#fs.isDir(this.#fs.stat(path).mode)) this.#fail("ENOTDIR");
  }

  #isKnownFolder(path: string): boolean {
    return path === "/" || `${this.#root}/`.startsWith(`${path}/`);
  }

  /** As the file tools do, this takes `..` by the spelling. */
  #absolute(path: string): string {
    if (path === "") this.#fail("ENOENT");

    const names: string[] = [];
    for (const name of (path.startsWith("/") ? path : `${this.#cwd}/${path}`).split("/")) {
      if (name.length > MAX_NAME_LENGTH) this.#fail("ENAMETOOLONG");
      if (name === "..") names.pop();
      else if (name !== "" && name !== ".") names.push(name);
    }
    return `/${names.join("/")}`;
  }

  #fail(errno: string): never {
    throw this.host.error(errno);
  }
}
