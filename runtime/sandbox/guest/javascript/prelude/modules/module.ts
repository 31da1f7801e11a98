import { require } from "../node/require.ts";

export const exports = { createRequire: () => require };
