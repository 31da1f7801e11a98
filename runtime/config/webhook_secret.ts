import { z } from "zod";
import { unlessThrown } from "../lib/errors.ts";

const PREFIX = "whsec_";

export const SECRET_FORM =
  `Expected ${PREFIX} and 24 to 64 random bytes in base64, as from \`openssl rand -base64 32\``;

/** Several secrets, with spaces between, each sign a delivery. That lets a receiver change from one to the next. */
export const webhookSecrets = z.string().refine((text) => splitSecrets(text).every(keyOf), SECRET_FORM);

export function splitSecrets(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** The signing key of a secret in the form that Standard Webhooks gives, or `undefined` for any other text. */
export function keyOf(secret: string): Uint8Array | undefined {
  const key = secret.startsWith(PREFIX) && unlessThrown(() => Uint8Array.fromBase64(secret.slice(PREFIX.length)));
  return key && key.length >= 24 && key.length <= 64 ? key : undefined;
}

export function newSecret(): string {
  return PREFIX + crypto.getRandomValues(new Uint8Array(32)).toBase64();
}
