import { performance } from "../web/performance.ts";

export const exports = { performance };
