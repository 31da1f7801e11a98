const crypto = require("node:crypto");
const fs = require("node:fs");
const { pipeline } = require("node:stream/promises");

const header = Buffer.alloc(12);
console.log(
  header.writeUIntBE(0x123456, 0, 3),
  header.writeIntLE(-2, 3, 6),
  header.readIntLE(3, 6),
  header.readUintLE(0, 5),
);
console.log(
  Buffer.from(header).swap16(),
  Buffer.from(header).swap32(),
  ["a", "b"].map(Buffer.from),
  Object.keys(Buffer).includes("from"),
);

const [key, iv] = [Buffer.alloc(32, 1), Buffer.alloc(16, 2)];
const block = crypto.createCipheriv("aes-256-cbc", key, iv);
const sealed = block.update("één lange geheime zin", "utf8", "base64") + block.final("base64");
const opener = crypto.createDecipheriv("aes-256-cbc", key, iv);
console.log(sealed, opener.update(sealed, "base64", "utf8") + opener.final("utf8"));

async function main() {
  const nonce = iv.subarray(0, 12);
  const cipher = crypto.createCipheriv("aes-256-gcm", key, nonce).setAAD(header);
  await pipeline(fs.createReadStream("data/sales.csv"), cipher, fs.createWriteStream("sales.enc"));

  for (const tag of [cipher.getAuthTag(), Buffer.alloc(16)]) {
    const decipher = crypto.createDecipheriv("aes-256-gcm", key, nonce).setAAD(header).setAuthTag(tag);
    try {
      console.log(
        Buffer.concat([decipher.update(fs.readFileSync("sales.enc")), decipher.final()]).toString("utf8", 0, 11),
      );
    } catch ({ message }) {
      console.log(message);
    }
  }
}
main();
