import type { Stat } from "../../../../../file_protocol.ts";
import { define } from "../../built_ins.ts";
import type { Buffer } from "../../node/buffer.ts";
import type { Options } from "./arguments.ts";
import { constants } from "./constants.ts";

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK } = constants;
const TIMES = ["atime", "mtime", "ctime", "birthtime"] as const;
const BLOCK_BYTES = 4096;

const TYPES = {
  isFile: S_IFREG,
  isDirectory: S_IFDIR,
  isSymbolicLink: S_IFLNK,
  isBlockDevice: S_IFBLK,
  isCharacterDevice: S_IFCHR,
  isFIFO: S_IFIFO,
  isSocket: S_IFSOCK,
};

export const isFolder = (mode: number): boolean => (mode & S_IFMT) === S_IFDIR;
export const isLink = (mode: number): boolean => (mode & S_IFMT) === S_IFLNK;

export class Stats {
  declare mode: number | bigint;

  constructor(stat: Stat, { bigint = false }: Options = {}) {
    const { dev, mode, nlink, uid, gid, ino, size, blocks } = stat;
    const fields = { dev, mode, nlink, uid, gid, rdev: 0, blksize: BLOCK_BYTES, ino, size, blocks };
    const set = (name: string, value: unknown) => Reflect.set(this, name, value);

    for (const [name, value] of Object.entries(fields)) set(name, bigint ? BigInt(value) : Number(value));
    for (const name of TIMES) set(`${name}Ms`, bigint ? BigInt(stat[name]) / 1_000_000n : millisecondsOf(stat[name]));
    for (const name of bigint ? TIMES : []) set(`${name}Ns`, BigInt(stat[name]));
    for (const name of TIMES) set(name, new Date(Math.round(Number(Reflect.get(this, `${name}Ms`)))));
  }
}

const TYPE = Symbol("type");

export class Dirent {
  name: string | Buffer;
  parentPath: string;
  /** The earlier name of `parentPath`. */
  path: string;
  [TYPE]: number;

  constructor(name: string | Buffer, type: number, parentPath: string) {
    this.name = name;
    this.path = this.parentPath = parentPath;
    this[TYPE] = type;
  }
}

for (const [name, type] of Object.entries(TYPES)) {
  define(Stats.prototype, {
    [name](this: Stats) {
      return (Number(this.mode) & S_IFMT) === type;
    },
  });
  define(Dirent.prototype, {
    [name](this: Dirent) {
      return this[TYPE] === type;
    },
  });
}

function millisecondsOf(nanoseconds: string): number {
  const whole = BigInt(nanoseconds);
  return Number(whole / 1_000_000_000n) * 1000 + Number(whole % 1_000_000_000n) / 1e6;
}
