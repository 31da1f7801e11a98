/** The calls that Emscripten's C library does not pass on. `talaria/host.py` sends them through the device. */

import type { LockType } from "../../../file_protocol.ts";
import type { HostFiles } from "./host_files.ts";

export type ControlRequest =
  | ["flock", fd: number, LockType]
  | ["link", existing: string, folder: number, path: string, toFolder: number, follow: boolean]
  | ["utime", path: string, folder: number, atime: string, mtime: string, follow: boolean]
  | ["permit_removal", path: string, folder: number]
  | ["quiet", boolean]
  | ["has_open_files"];

/** Returns 1 for "yes", or if the file is in memory and Python must handle it. Failures throw an `ErrnoError`. */
export function control(files: HostFiles, request: ControlRequest): number {
  const { client } = files;

  switch (request[0]) {
    case "flock":
      files.pathOfDescriptor(request[1]);
      files.streamOf(request[1])?.node.file.lockFile(request[2]);
      break;
    case "link": {
      const [existing, path] = [files.pathOf(request[1], request[2]), files.pathOf(request[3], request[4])];
      if (existing === undefined || path === undefined) throw client.error("EXDEV");

      client.call("link", existing, path, request[5]);
      break;
    }
    case "utime": {
      const path = files.pathOf(request[1], request[2]);
      if (path === undefined) return 1;

      client.call("utime", path, request[3], request[4], request[5]);
      break;
    }
    case "permit_removal": {
      const path = files.pathOf(request[1], request[2]);
      if (path !== undefined) client.call("permitRemoval", path);
      break;
    }
    case "quiet":
      client.isQuiet = request[1];
      break;
    case "has_open_files":
      return Number(files.hasOpenFiles);
  }
  return 0;
}
