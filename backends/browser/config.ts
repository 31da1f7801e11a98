import { z } from "zod";

export const browserConfig = z.strictObject({}).prefault({});
