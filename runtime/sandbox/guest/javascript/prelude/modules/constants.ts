/** The old module that has the constants of `fs`. Those of `os` and `crypto` are copied from Node's when they are read. */

import { constants } from "./fs/constants.ts";

export const exports = { ...constants };
