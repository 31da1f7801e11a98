import { z } from "zod";
import { machineOf } from "../../backends/machine.ts";
import { MIB } from "../../runtime/limits.ts";
import { FILE_SERVICE, type FileOperation } from "../../runtime/sandbox/file_operations.ts";
import type { Scope } from "../../runtime/scope.ts";
import type { Service } from "../../runtime/service.ts";
import type { Intent, PathAccess } from "../../runtime/tool.ts";
import { displayPath, resolvePath, systemText } from "./paths.ts";

const path = systemText;
const mode = z.int().min(0).max(0o7777);

const operation = z.discriminatedUnion("op", [
  z.object({ op: z.enum(["stat", "lstat", "readlink", "list", "rmdir", "unlink"]), path }),
  z.object({ op: z.literal("read"), path, start: z.int().min(0), length: z.int().min(0).max(16 * MIB) }),
  z.object({ op: z.literal("prepare"), path, create: z.boolean(), exclusive: z.boolean(), mode }),
  z.object({ op: z.enum(["write", "append"]), path, data: z.string() }),
  z.object({ op: z.enum(["mkdir", "chmod"]), path, mode }),
  z.object({ op: z.literal("rename"), path, to: path }),
  z.object({ op: z.literal("utime"), path, atime: z.number().nullable(), mtime: z.number().nullable() }),
]);

type Operation = z.output<typeof operation>;

const READING: Partial<Record<Operation["op"], string>> = {
  stat: "read_file",
  lstat: "read_file",
  readlink: "read_file",
  read: "read_file",
  list: "list_files",
};

/** These act on a link itself, not on what it leads to. */
const ON_THE_LINK = ["lstat", "readlink", "unlink", "rmdir", "rename"];

/** What lies behind `open()`, `os` and `pathlib`. Each operation counts as the file tool that could do the same. */
export function fileService(): Service<typeof operation> {
  function resolved(args: Operation, { site }: Scope): FileOperation {
    const resolve = (name: string) => resolvePath(name, site);
    return { ...args, path: resolve(args.path), ...args.op === "rename" && { to: resolve(args.to) } };
  }

  function accessesOf(args: Operation, scope: Scope): PathAccess[] {
    const operation = resolved(args, scope);
    const access = READING[args.op] ? "read" : "write";

    const paths = operation.op === "rename" ? [operation.path, operation.to] : [operation.path];
    return paths.map((path) => ({ path, access, follow: !ON_THE_LINK.includes(args.op) }));
  }

  function shownPaths(args: Operation, scope: Scope): string[] {
    return accessesOf(args, scope).map(({ path }) => displayPath(path, scope.site.workspace));
  }

  return {
    name: FILE_SERVICE,
    effects: ["read", "write"],
    input: operation,
    onSite: true,

    guise(args, scope) {
      const [path, to] = shownPaths(args, scope);
      const tool = READING[args.op] ?? "write_file";
      return { tool, args: to === undefined ? { path } : { path: to, from: path } };
    },
    intent: (args, scope) => ({
      effects: READING[args.op] ? ["read"] : ["read", "write"],
      paths: accessesOf(args, scope),
      implies: args.op === "rename" ? callsInMoving(shownPaths(args, scope)) : undefined,
    }),
    run: (args, context) => machineOf(context.scope).files(context).operate(resolved(args, context.scope), context),
  };
}

/** Moving a file removes it and lays it open under another name. Moving a folder does that to all that it holds. */
function callsInMoving([from, to]: string[]): Intent["implies"] {
  const implied = [["write_file", from], ["read_file", from], ["write_file", to]];
  return implied.flatMap(([tool = "", name]) => [name, `${name}/`].map((path) => ({ tool, args: { path } })));
}
