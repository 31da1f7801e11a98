import { startDaytona } from "../../support/daytona.ts";
import { machineContract } from "./machine_contract.ts";

machineContract("daytona", () => {
  const service = startDaytona();

  return {
    terminal: { backend: "daytona", daytona: { workspace: "contract", api_url: service.url } },
    env: `DAYTONA_API_TOKEN=${service.key}\n`,
    lose: () => service.stop(service.find("contract")),
    [Symbol.asyncDispose]: service[Symbol.asyncDispose],
  };
}, { ignore: Deno.build.os !== "linux" });
