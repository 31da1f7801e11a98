import { machineContract } from "./machine_contract.ts";

machineContract("local", () => ({ terminal: { backend: "local" }, [Symbol.asyncDispose]: async () => {} }));
