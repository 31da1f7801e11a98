import { clientFor } from "./http.ts";

export const exports = clientFor("https:");
