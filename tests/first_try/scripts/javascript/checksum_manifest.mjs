// Write a signed manifest of checksums for the configuration files.
import { createHash, createHmac } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const folder = join(dirname(fileURLToPath(import.meta.url)), "config");
const manifest = fs.readdirSync(folder).sort()
  .map((name) => `${createHash("sha256").update(fs.readFileSync(join(folder, name))).digest("hex")}  ${name}`)
  .join("\n");
fs.writeFileSync("SHA256SUMS", manifest);

const saved = fs.readFileSync("SHA256SUMS", "utf8");
console.log(saved);
console.log("Signature:", createHmac("sha256", "demo-key").update(saved).digest("base64url"));
