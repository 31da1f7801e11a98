import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { FileBackend } from "./files/file_backend.ts";
import type { Posix } from "./files/posix/posix.ts";
import type { FileSearch } from "./files/search/file_search.ts";
import type { TerminalBackend } from "./shell/terminal_backend.ts";

/** Where tools run commands and use files. One object provides both, so the two always see the same files. */
export abstract class Machine implements MachineInfo {
  abstract readonly backend: MachineInfo["backend"];
  abstract readonly workspace: string;
  abstract readonly home: string;
  abstract readonly terminal: TerminalBackend;

  abstract files(context: ToolContext): FileBackend;
  abstract search(context: ToolContext): FileSearch | Promise<FileSearch>;

  /** Absent on the local machine, where the file process makes the system calls itself. */
  remotePosix?(signal: AbortSignal): Promise<Posix>;
}

/** The machine of a scope or a run. The kernel knows it only as a `MachineInfo`. */
export function machineOf({ machine }: { machine: MachineInfo }): Machine {
  if (machine instanceof Machine) return machine;
  throw new TypeError("The scope's machine is not a Machine. Get one from Machines.machineFor.");
}
