/** A mock for Modal on loopback, speaking real gRPC with the message definitions that the SDK carries. */

import { join, posix } from "node:path";
import { commandRouter } from "./modal_router.ts";
import { GENERIC_STATUS, MockSandbox, signedToken } from "./modal_sandbox.ts";
import {
  createServer,
  implementedPart,
  ModalClientDefinition,
  requireThat,
  TaskCommandRouterDefinition,
} from "./modal_sdk.ts";

export { canRunSandboxes } from "./modal_sandbox.ts";

export const TOKEN = { MODAL_TOKEN_ID: "ak-standin", MODAL_TOKEN_SECRET: "as-standin-secret" };
export const MISSING_IMAGE = "no/such:image";

const CREATE_IF_MISSING = 1;
const BUILDER_VERSION = "2025.06";

export async function startModal() {
  const scratch = await Deno.makeTempDir({ prefix: "talaria-modal-" });
  const state = { scratch, apps: [], volumes: [], images: [], sandboxes: [], faults: new Set(), calls: [] };

  const server = createServer({ "grpc.max_receive_message_length": -1 });
  const control = withAuthentication(controlPlane(state), state);
  const router = commandRouter(state.sandboxes, state.faults);
  server.add(implementedPart(ModalClientDefinition, control), control);
  server.add(implementedPart(TaskCommandRouterDefinition, router), router);
  state.port = await server.listen("127.0.0.1:0");

  // The SDK ignores its `endpoint` option. These variables keep it from the real address and the user's profile.
  const address = { MODAL_SERVER_URL: `http://127.0.0.1:${state.port}`, MODAL_CONFIG_PATH: `${scratch}/modal.toml` };

  return {
    ...state,
    address,
    env: { ...TOKEN, ...address },
    endAll: () => Promise.all(state.sandboxes.map((sandbox) => sandbox.end())),
    async [Symbol.asyncDispose]() {
      await this.endAll();
      server.forceShutdown();
      await Deno.remove(scratch, { recursive: true });
    },
  };
}

function withAuthentication(handlers, { calls }) {
  const token = signedToken();
  const guard = ([name, handler]) => [name, (request, { metadata }) => {
    calls.push(name);
    requireThat(metadata.get("x-modal-token-id") === TOKEN.MODAL_TOKEN_ID, "UNAUTHENTICATED", "Token not found");
    requireThat(
      metadata.get("x-modal-token-secret") === TOKEN.MODAL_TOKEN_SECRET,
      "UNAUTHENTICATED",
      "Wrong token secret",
    );
    requireThat(
      name === "authTokenGet" || metadata.get("x-modal-auth-token") === token,
      "UNAUTHENTICATED",
      "No auth token",
    );
    return handler(request);
  }];

  return Object.fromEntries(Object.entries({ ...handlers, authTokenGet: () => ({ token }) }).map(guard));
}

function controlPlane(state) {
  const { scratch, apps, volumes, images, sandboxes } = state;
  const accessTo = ({ jwt }) => ({ url: `https://127.0.0.1:${state.port}`, jwt });
  const named = (app, name) => sandboxes.find((each) => each.app === app && each.name === name && !each.result);

  function getOrCreate(list, prefix, name, { environmentName, objectCreationType }) {
    requireThat(/^[\w.-]{1,64}$/.test(name), "INVALID_ARGUMENT", "Invalid name");
    const found = list.find((each) => each.name === name && each.environmentName === environmentName);
    if (found) return found;

    requireThat(objectCreationType === CREATE_IF_MISSING, "NOT_FOUND", `${name} not found`);
    list.push({ id: `${prefix}-${list.length}`, name, environmentName });
    return list.at(-1);
  }

  function byId(list, id) {
    const found = list.find((each) => each.id === id);
    requireThat(found, "NOT_FOUND", `${id} not found`);
    return found;
  }

  return {
    environmentGetOrCreate: ({ deploymentName }) => ({
      environmentId: "en-0",
      metadata: { name: deploymentName || "main", settings: { imageBuilderVersion: BUILDER_VERSION } },
    }),

    appGetOrCreate: (request) => ({ appId: getOrCreate(apps, "ap", request.appName, request).id }),

    volumeGetOrCreate(request) {
      const { id } = getOrCreate(volumes, "vo", request.deploymentName, request);
      Deno.mkdirSync(join(scratch, id), { recursive: true });
      return { volumeId: id };
    },

    imageGetOrCreate({ appId, image, builderVersion }) {
      byId(apps, appId);
      requireThat(builderVersion === BUILDER_VERSION, "INVALID_ARGUMENT", "Unknown builder version");

      const [imageId, tag] = [`im-${images.length}`, image.dockerfileCommands[0].replace("FROM ", "")];
      if (tag === MISSING_IMAGE) {
        return { imageId, result: { status: GENERIC_STATUS.failure, exception: `${tag}: manifest unknown` } };
      }

      images.push({ id: imageId, tag });
      return { imageId, result: { status: GENERIC_STATUS.success } };
    },

    async sandboxCreateV2({ appId, definition, tags }) {
      const { name, imageId, timeoutSecs, volumeMounts: [mount] } = definition;
      const [app, image, volume] = [byId(apps, appId), byId(images, imageId), mount && byId(volumes, mount.volumeId)];
      requireThat(timeoutSecs > 0 && timeoutSecs <= 86_400, "INVALID_ARGUMENT", "The timeout is out of range");
      requireThat(!mount || isMountable(mount.mountPath), "INVALID_ARGUMENT", "A Volume cannot be mounted there");
      requireThat(!name || !named(app, name), "ALREADY_EXISTS", `A Sandbox named ${name} is running`);

      const sandbox = new MockSandbox({ app, name, image: image.tag, volume: volume?.name, definition, tags });
      sandboxes.push(sandbox);
      await (sandbox.booted = sandbox.boot(join(scratch, sandbox.id), volume && join(scratch, volume.id)));
      return { sandboxId: sandbox.id, taskId: sandbox.taskId, commandRouterAccess: accessTo(sandbox) };
    },

    sandboxGetFromNameV2({ appName, sandboxName, environmentName }) {
      const sandbox = named(getOrCreate(apps, "ap", appName, { environmentName }), sandboxName);
      requireThat(sandbox, "NOT_FOUND", "No such Sandbox");
      return { sandboxId: sandbox.id };
    },

    sandboxGetFromName: () => requireThat(false, "NOT_FOUND", "There are no Sandboxes of the first generation"),

    async sandboxGetTaskIdV2({ sandboxId }) {
      const sandbox = byId(sandboxes, sandboxId);
      await sandbox.booted;
      return { taskId: sandbox.taskId, taskResult: sandbox.result };
    },

    sandboxGetCommandRouterAccess({ sandboxId }) {
      const sandbox = byId(sandboxes, sandboxId);
      requireThat(!sandbox.result, "FAILED_PRECONDITION", "The Sandbox has finished");
      return accessTo(sandbox);
    },

    sandboxTagsGetV2: ({ sandboxId }) => ({ tags: byId(sandboxes, sandboxId).tags }),
    sandboxWaitV2: ({ sandboxId }) => ({ result: byId(sandboxes, sandboxId).result }),
    sandboxTerminateV2: ({ sandboxId }) => byId(sandboxes, sandboxId).end().then(() => ({})),
  };
}

function isMountable(path) {
  return path === posix.resolve("/", path) && !["/", "/root", "/tmp"].includes(path);
}
