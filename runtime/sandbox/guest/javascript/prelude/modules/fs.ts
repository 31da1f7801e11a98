/** Puts `fs` and `fs/promises` together from the blocking functions in `fs/`. */

import { load } from "../natives.ts";
import { nextTick } from "../node/tasks.ts";
import { blobs } from "../web/body.ts";
import { withCallback, withPromise } from "./async_forms.ts";
import { optionsOf } from "./fs/arguments.ts";
import { constants } from "./fs/constants.ts";
import * as files from "./fs/descriptors.ts";
import { Dir } from "./fs/dir.ts";
import { FileHandle, fileOf, readResult, streams, writeFile, writeResult } from "./fs/file_handle.ts";
import * as paths from "./fs/paths.ts";
import { Dirent, Stats } from "./fs/stats.ts";
import { checkCallback } from "./node_errors.ts";

type Blocking = (...args: unknown[]) => unknown;

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

/** A function whose file is compiled when it is first called. */
function lazily(file: string, name: string): Blocking {
  return (...args) => load<Record<string, Blocking>>(`modules/fs/${file}.ts`)[name]!(...args);
}

function pick(source: object, names: string): Record<string, Blocking> {
  return Object.fromEntries(names.split(" ").map((name) => [name, Reflect.get(source, name)]));
}

function eachOf(functions: Record<string, Blocking>, convert: (work: Blocking) => unknown, ending = ""): object {
  return Object.fromEntries(Object.entries(functions).map(([name, work]) => [name + ending, convert(work)]));
}

const [cpAsync, glob] = [lazily("trees", "cpAsync"), lazily("glob", "glob")];

const BY_PATH = {
  ...pick(paths, "access chmod chown lchown link lstat lutimes mkdir mkdtemp readlink realpath rename stat statfs"),
  ...pick(paths, "symlink unlink utimes"),
  ...pick(files, "appendFile copyFile open readFile truncate writeFile"),
  readdir: (path: unknown, options?: unknown) => paths.readdir(path, options),
  opendir: (path: unknown, options?: unknown) => new Dir(path, options),
  rm: lazily("trees", "rm"),
  rmdir: lazily("trees", "rmdir"),
  cp: lazily("trees", "cp"),
  glob,
};

const ALL = {
  ...BY_PATH,
  ...pick(files, "close fchmod fchown fdatasync fstat fsync ftruncate futimes read readv write writev"),
};

const promises = {
  ...eachOf(BY_PATH, withPromise),
  constants,
  cp: cpAsync,
  open: withPromise((...args: [unknown]) => new FileHandle(files.open(...args))),
  readFile: withPromise((file: unknown, options?: unknown) => files.readFile(fileOf(file), options)),
  writeFile,

  async appendFile(file: unknown, data: unknown, given?: unknown): Promise<void> {
    const options = optionsOf(given);
    await writeFile(file, data, { ...options, flag: options.flag ?? "a" });
  },

  async *glob(...args: unknown[]): AsyncGenerator<unknown> {
    yield* glob(...args) as unknown[];
  },
};

/** Its callback gets a count and a buffer, and `util.promisify` puts both in an object. */
function withTwoResults(work: (fd: number, ...rest: never[]) => object): unknown {
  const inOrder = (result: unknown) => Object.values(result as object);
  return Object.assign(withCallback(work, inOrder), { [PROMISIFIED]: withPromise(work) });
}

const existsLater = withPromise(paths.exists);

/** Its callback gets no error. */
function exists(path: unknown, callback: unknown): void {
  checkCallback(callback);
  existsLater(path).then((found) => nextTick(callback as Blocking, found));
}

export const exports = {
  ...eachOf(ALL, withCallback),
  ...eachOf(ALL, (work) => work, "Sync"),
  existsSync: paths.exists,
  exists: Object.assign(exists, { [PROMISIFIED]: existsLater }),
  read: withTwoResults(readResult),
  write: withTwoResults(writeResult),
  readv: withCallback(files.readv, (count, [, buffers]) => [count, buffers]),
  writev: withCallback(files.writev, (count, [, buffers]) => [count, buffers]),
  realpath: Object.assign(withCallback(paths.realpath), { native: withCallback(paths.realpath) }),
  realpathSync: Object.assign(paths.realpath, { native: paths.realpath }),

  close(fd: number, callback?: unknown): void {
    if (callback === undefined) files.close(fd);
    else withCallback(files.close)(fd, callback);
  },

  cp(...args: unknown[]): void {
    const callback = checkCallback(args.pop());
    (cpAsync(...args) as Promise<void>).then(() => nextTick(callback, null), (error) => nextTick(callback, error));
  },

  openAsBlob: withPromise((path: unknown, options?: object) => new (blobs().Blob)([files.readFile(path)], options)),
  createReadStream: lazily("streams", "createReadStream"),
  createWriteStream: lazily("streams", "createWriteStream"),
  ...pick(constants, "F_OK R_OK W_OK X_OK"),
  constants,
  promises,
  Dir,
  Dirent,
  Stats,
};

for (const name of ["ReadStream", "WriteStream"]) {
  Object.defineProperty(exports, name, {
    configurable: true,
    get: () => Reflect.get(streams(), name),
    set: (value) => Object.defineProperty(exports, name, { value, writable: true }),
  });
}
