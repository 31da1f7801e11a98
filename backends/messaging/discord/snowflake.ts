import { z } from "zod";

/** A Discord id. It has only digits, so it is safe in a path. A number above 2^53 has lost digits, and is rejected. */
export const snowflake = z.preprocess(
  (given) => typeof given === "bigint" || Number.isSafeInteger(given) ? String(given) : given,
  z.string("Give the id as text: it is too long for a floating-point number")
    .regex(/^\d{1,20}$/, 'A Discord id is all digits, such as "1234567890123456789"'),
);
