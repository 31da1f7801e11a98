import assert from "node:assert/strict";
import { terminalConfig } from "../../../backends/machine/config.ts";
import { testRuntime } from "../../support/runtime.ts";

Deno.test("Hermes' keys fill in a section, and none that confines a container is ignored", async () => {
  const flat = {
    docker_network: false,
    docker_image: "flat",
    docker_volumes: ["b:/b"],
    container_cpu: 2,
    ssh_host: "",
  };
  const { docker, ssh, modal } = terminalConfig.parse({ ...flat, docker: { image: "own", binds: ["a:/a"] } });
  assert.deepEqual([docker.network_mode, docker.image, docker.binds], ["none", "own", ["a:/a", "b:/b"]]);
  assert.deepEqual([ssh.host, modal.cpu], [undefined, 2]);

  const terminal = { backend: "docker", docker: { host: "unix:///nowhere" }, docker_extra_args: ["--network=none"] };
  await using t = await testRuntime({ config: { terminal } });
  await assert.rejects(t.call("terminal", { cmd: "true" }), { code: "unavailable", message: /docker_extra_args/ });
});
