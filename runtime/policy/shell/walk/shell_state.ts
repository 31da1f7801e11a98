import { resolvePath, type ShellLocation } from "../paths.ts";
import { UNKNOWN } from "../step.ts";

const MAX_FOLDERS = 6;
const MAX_PATH = 512;
const MAX_VARIABLES = 256;
const PIPE_FOLDER = "/dev/fd/pipe";

/** What the commands so far tell about the shell: its folder, its variables, and the files that they wrote. */
export class ShellState {
  /** A `cd` may fail or be skipped, so there can be several. The likeliest is last. */
  folders: readonly string[];
  #variables: ReadonlyMap<string, string> = new Map();
  readonly #files = new Map<string, string>();
  readonly #location: ShellLocation;

  constructor(location: ShellLocation) {
    this.#location = location;
    this.folders = [location.cwd];
  }

  /**
   * Resolves the variables that name a folder. Assignments to them are ignored, because an assignment may never run.
   */
  folderVariable(variable: string): string | undefined {
    if (variable === "HOME") return this.#location.userHome;
    if (variable === "TALARIA_HOME") return this.#location.privateFolder;
    return variable === "PWD" ? this.folders.at(-1) : undefined;
  }

  variable(name: string): string | undefined {
    return this.folderVariable(name) ?? this.#variables.get(name);
  }

  assign(name: string, value: string): void {
    const hasRoom = this.#variables.size < MAX_VARIABLES || this.#variables.has(name);
    if (hasRoom && name !== "PATH") this.#variables = new Map(this.#variables).set(name, value);
  }

  assignArguments(args: readonly string[]): void {
    args.slice(0, 9).forEach((arg, index) => this.assign(String(index + 1), arg));
    if (args.length > 0) ["@", "*"].forEach((name) => this.assign(name, args.join(" ")));
  }

  enter(folder: string): void {
    this.folders = resolvePath(folder || ".", this.folders).map((path) =>
      path.length > MAX_PATH ? `/${UNKNOWN}` : path
    );
  }

  /** The shell may also still be in one of these folders. */
  mayRemainIn(earlier: readonly string[]): void {
    if (earlier === this.folders) return;

    const all = [...earlier.filter((folder) => !this.folders.includes(folder)), ...this.folders];
    this.folders = all.filter((_, index) => index === 0 || index > all.length - MAX_FOLDERS);
  }

  inSubshell<Result>(walk: () => Result): Result {
    const folders = this.folders;
    const result = this.withOwnVariables(walk);
    this.folders = folders;
    return result;
  }

  withOwnVariables<Result>(walk: () => Result): Result {
    const variables = this.#variables;
    const result = walk();
    this.#variables = variables;
    return result;
  }

  write(file: string, content: string): void {
    const paths = resolvePath(file, this.folders).filter((path) => !path.startsWith("/dev/"));
    for (const path of paths) this.#files.set(path, content);
  }

  /** Undefined for a file that this command did not write. */
  read(file: string): string | undefined {
    if (this.#files.size === 0) return undefined;
    return resolvePath(file, this.folders).map((path) => this.#files.get(path)).findLast((text) => text !== undefined);
  }

  /** The file name that `<(…)` expands to. */
  openPipe(content = UNKNOWN): string {
    const path = `${PIPE_FOLDER}/${this.#files.size}`;
    this.#files.set(path, content);
    return path;
  }

  isPipe(file: string): boolean {
    return file.startsWith(PIPE_FOLDER);
  }
}
