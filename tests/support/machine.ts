import { Machine } from "../../backends/machine/machine.ts";

/** A machine that has only the members that a test gives it. */
export function mockMachine(members) {
  return Object.assign(new Machine(), members);
}
