import assert from "node:assert/strict";
import { machineOf } from "../../../backends/machine/machine.ts";
import { machineContract } from "./machine_contract.ts";

machineContract("local", () => ({ terminal: { backend: "local" }, [Symbol.asyncDispose]: async () => {} }));

Deno.test("machineOf rejects an object that only describes a machine", () => {
  assert.throws(() => machineOf({ machine: { backend: "local", workspace: "/", home: "/" } }), /is not a Machine/);
});
