import { requireVendored } from "./vendored.ts";

export const exports = requireVendored("string_decoder/lib/string_decoder.js");
