/** Random scripts of file operations, each of which prints its value or the name of its error. */

import * as fc from "fast-check";

export const FILES = { "a": "alpha\n", "b": "0123456789".repeat(30), "d/a": "deep", "d/e/f": "deeper" };

const PRELUDE = `import errno, fcntl, mmap, os, shutil, stat
files = {}
def step(attempt):
    try: print(ascii(attempt()))
    except OSError as error: print(type(error).__name__, errno.errorcode.get(error.errno))
    except (KeyError, ValueError) as error: print(type(error).__name__)
def opened(slot, *how):
    if slot in files: files.pop(slot).close()
    files[slot] = open(*how)
def flushed(): [file.flush() for file in files.values()]
def described(s): return stat.filemode(s.st_mode), stat.S_ISDIR(s.st_mode) or (s.st_size, s.st_nlink)
def through_mapping(file, at, data):
    file.flush()
    with mmap.mmap(file.fileno(), 0) as view:
        at %= len(view)
        view[at:at + 1] = data[:1] or b"?"
        return view[:20]
`;

const quoted = (...texts) => fc.constantFrom(...texts).map((text) => JSON.stringify(text));
const plainPath = quoted("a", "a", "b", "b", "c", "é", "d/a", "d/b", "d/e/f");
const path = fc.oneof(
  { weight: 4, arbitrary: plainPath },
  { weight: 2, arbitrary: quoted("d", "d/e", "n", "n/a", "l", "l") },
  quoted("l/a", "l/e", "d/../a", "d/e/../a", "n/../a", "a/", "d/", "c/", "./b", "d//a", "a/x", "d/.", "d/e/..", "n/."),
);
const slot = fc.integer({ min: 0, max: 2 });
const file = slot.map((number) => `files[${number}]`);
const size = fc.constantFrom(0, 1, 3, 10, 70, 400, 5000);
const data = fc.tuple(fc.constantFrom("x", "yz", "\\n", "\\0"), fc.constantFrom(0, 1, 5, 100, 4500))
  .map(([unit, times]) => `b"${unit}" * ${times}`);
const mode = fc.constantFrom("0o600", "0o644", "0o755").map(String);

function template(parts, ...arbitraries) {
  return fc.tuple(...arbitraries).map((values) => String.raw({ raw: parts }, ...values));
}

const opening = template`opened(${slot}, ${path}, ${quoted("rb", "wb", "ab", "xb", "r+b", "r+b", "w+b", "a+b")}, ${
  fc.constantFrom(0, 0, 64)
})`;
const writing = template`${file}.write(${data})`;

const OPERATIONS = [
  ...[opening, opening, opening, opening, writing, writing, writing, writing],
  template`${file}.read(${size})`,
  template`${file}.read()`,
  template`${file}.seek(${size})`,
  template`${file}.seek(0, 2)`,
  template`${file}.truncate(${size})`,
  template`${file}.flush()`,
  template`files.pop(${slot}).close()`,
  template`os.fsync(${file})`,
  template`os.pread(${file}.fileno(), ${size}, ${size})`,
  template`os.pwrite(${file}.fileno(), ${data}, ${size})`,
  template`described(os.fstat(${file}.fileno()))`,
  template`os.fchmod(${file}.fileno(), ${mode})`,
  template`fcntl.flock(${file}, fcntl.LOCK_NB | fcntl.LOCK_${fc.constantFrom("EX", "SH", "UN")})`,
  template`fcntl.lockf(${file}, fcntl.LOCK_${fc.constantFrom("EX", "UN")}, ${size}, ${size})`,
  template`through_mapping(${file}, ${size}, ${data})`,
  template`open(${path}, "rb").read()`,
  template`described(os.${fc.constantFrom("stat", "lstat")}(${path}))`,
  template`sorted(os.listdir(${path}))`,
  template`os.path.relpath(os.path.realpath(${path}))`,
  template`os.readlink(${path})`,
  template`os.mkdir(${path})`,
  template`os.rmdir(${path})`,
  template`os.unlink(${path})`,
  template`os.replace(${path}, ${path})`,
  template`os.replace(${path}, ${path})`,
  template`os.link(${plainPath}, ${path}, follow_symlinks=False)`,
  template`os.symlink(${quoted("a", "d", "d/e", "c", "l")}, ${quoted("l", "l", "c", "d/b", "d/e")})`,
  template`os.truncate(${path}, ${size})`,
  template`os.chmod(${plainPath}, ${mode})`,
  template`(os.utime(${plainPath}, ns=(1, 1_500_000_001)), os.umask(${fc.constantFrom("0o077", "0o002")}))`,
  template`os.path.isdir("d") and (os.rename("d", "n"), os.symlink("n", "d"))`,
  template`shutil.rmtree(${quoted("d", "d/e", "n")})`,
  template`(flushed(), tools.write_file(path=${quoted("c2", "t")}, content="by a tool")["bytes_written"])`,
];

const COMMAND = template`(flushed(), tools.terminal(cmd=${
  quoted(
    "cat a b | cksum",
    "echo more >> a",
    "mv -T b c",
    "test -d d && mv -T d n && ln -sT n d",
    "ln a d/b",
    "ls . d",
    "echo new > d/b",
    "unlink a",
    "chmod 700 b",
  )
})["stdout"])`;

export const steps = (arbitraries) => fc.array(fc.oneof(...arbitraries), { minLength: 5, maxLength: 40, size: "max" });
export const withoutCommands = steps(OPERATIONS);
export const withCommands = steps([...OPERATIONS, COMMAND, COMMAND, COMMAND]);

/** `line` is put after so many of the steps. */
export function scriptOf(steps, line = "", after = 0) {
  const lines = steps.map((step) => `step(lambda: ${step})`).toSpliced(after % (steps.length + 1), 0, line);
  return `${PRELUDE}${lines.join("\n")}\nfor slot in sorted(files): step(files[slot].close)\n`;
}

/** The two tools that the scripts call, for native CPython. */
export const NATIVE_TOOLS = `import os, subprocess, sys
sys.stdout.reconfigure(line_buffering=True)
class tools:
    def terminal(cmd): return {"stdout": subprocess.run(["bash", "-c", "umask 022;" + cmd], capture_output=True, text=True).stdout}
    def write_file(path, content):
        with open(path, "w") as file: file.write(content)
        os.chmod(path, 0o644)
        return {"bytes_written": len(content)}
    def pause(): pass
`;
