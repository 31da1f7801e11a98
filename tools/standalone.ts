/** Toolsets that need nothing from the runtime. Each is exported under its name, and so is registered. */

export { clarifyTools as clarify } from "./clarify/mod.ts";
