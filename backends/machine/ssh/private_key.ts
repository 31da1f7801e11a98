import { Buffer } from "node:buffer";
import { createPrivateKey, sign } from "node:crypto";
import ssh2, { type ParsedKey } from "ssh2";

/** Throws an error that says what is wrong with the file, and holds nothing of it. */
export async function readPrivateKey(path: string, passphrase?: string): Promise<ParsedKey> {
  const key: ParsedKey | Error | undefined = ssh2.utils.parseKey(await Deno.readTextFile(path), passphrase);

  if (key instanceof Error && /passphrase/i.test(key.message)) {
    throw new Error(
      passphrase
        ? "terminal.ssh.passphrase does not open it"
        : "it is encrypted, and terminal.ssh.passphrase is not set",
    );
  }
  if (key instanceof Error || !key?.isPrivateKey()) {
    throw new Error("it is not an Ed25519, ECDSA or RSA private key in OpenSSH or traditional PEM format");
  }

  if (key.type.startsWith("ecdsa-")) mendSigning(key);
  return key;
}

/**
 * OpenSSH stores an ECDSA secret as a signed number, so half of all keys have a leading zero. ssh2 copies that into a
 * SEC1 structure, where the width is fixed, and Deno rejects the result.
 */
function mendSigning(key: ParsedKey): void {
  const bits = Number(key.type.slice(-3));
  const width = Math.ceil(bits / 8);

  const sec1 = Buffer.from(key.getPrivatePEM().replace(/-----.*-----/g, ""), "base64");
  const beforeLength = Buffer.from("02010104", "hex");
  const lengthAt = sec1.indexOf(beforeLength) + beforeLength.length;
  const secret = sec1.subarray(lengthAt + 1, lengthAt + 1 + sec1.readUInt8(lengthAt));
  const point = key.getPublicSSH().subarray(-2 * width);

  const mended = createPrivateKey({
    format: "jwk",
    key: {
      kty: "EC",
      crv: `P-${bits}`,
      d: Buffer.concat([Buffer.alloc(width), secret]).subarray(-width).toString("base64url"),
      x: point.subarray(0, width).toString("base64url"),
      y: point.subarray(width).toString("base64url"),
    },
  });
  key.sign = (data) => sign(`sha${Math.min(bits, 512)}`, Buffer.from(data), mended);
}
