/** The old module with the constants of `fs`. The others are copied from Node's when they are read. */

import { constants } from "./fs/constants.ts";

export const exports = { ...constants };
