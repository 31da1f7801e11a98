import type { MachineFor, MachineInfo } from "../../tool/machine_info.ts";
import type { Principal } from "../../tool/scope.ts";

/** A new, empty workspace for one row of a batch. Disposing of it destroys what is in it. */
export interface RowMachine extends AsyncDisposable {
  readonly machine: MachineInfo;
  /** Absent if the workspace is on this machine. */
  write?(path: string, bytes: Uint8Array): Promise<void>;
}

export interface MachineProvider {
  machineFor: MachineFor;
  /** On the principal's backend. `folder` is the row's own on this machine. */
  rowMachine(principal: Principal, folder: string, image: string | undefined, signal: AbortSignal): Promise<RowMachine>;
}
