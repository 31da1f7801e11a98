import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { FileBackend } from "./files/file_backend.ts";
import type { Posix } from "./files/posix/posix.ts";
import type { FileSearch } from "./files/search/file_search.ts";
import type { TerminalBackend } from "./shell/terminal_backend.ts";

/** All that tools act on at one site. They move together, so the file tools and the terminal see the same files. */
export interface Machine extends MachineInfo {
  readonly terminal: TerminalBackend;
  /** The backend that serves one call. */
  files(context: ToolContext): FileBackend;
  search(context: ToolContext): FileSearch;
  /** Absent on this machine, whose calls the file process makes itself. */
  remotePosix?(signal: AbortSignal): Promise<Posix>;
}

/** Every site that the kernel holds was made here, as a machine. */
export function machineOf({ machine }: { machine: MachineInfo }): Machine {
  return machine as Machine;
}
