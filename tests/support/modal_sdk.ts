/** What the Modal SDK carries but does not export: the generated API definitions, and its gRPC library. */

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const bundle = fileURLToPath(import.meta.resolve("modal")).replace(/\.js$/, ".cjs");
const require = createRequire(bundle);

export const { createServer, ServerError, Status } = require("nice-grpc");

// The bundle reads the user's profile file as it loads, which this copy has no use for.
const requireWithoutFiles = (name) => /^(node:)?fs$/.test(name) ? {} : require(name);
const source = `${Deno.readTextFileSync(bundle)}\nreturn { ModalClientDefinition, TaskCommandRouterDefinition };`;

export const { ModalClientDefinition, TaskCommandRouterDefinition } = new Function("module", "require", source)(
  {},
  requireWithoutFiles,
);

export function requireThat(condition, status, details) {
  if (!condition) throw new ServerError(Status[status], details);
}

/** The part of a service that `handlers` implement. Any other method is answered with UNIMPLEMENTED. */
export function implementedPart(definition, handlers) {
  return { ...definition, methods: Object.fromEntries(Object.keys(handlers).map((k) => [k, definition.methods[k]])) };
}
