import { z } from "zod";

export const imageGenConfig = z.strictObject({}).prefault({});
