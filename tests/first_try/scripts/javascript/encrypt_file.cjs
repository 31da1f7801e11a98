// Encrypt the customer list with a passphrase and check that it decrypts.
const crypto = require("crypto");
const fs = require("fs");

const derive = (salt) => crypto.pbkdf2Sync("demo passphrase", salt, 1000, 32, "sha256");
const salt = crypto.randomBytes(16);
const iv = crypto.randomBytes(12);
const cipher = crypto.createCipheriv("aes-256-gcm", derive(salt), iv);
const body = Buffer.concat([cipher.update(fs.readFileSync("data/customers.csv")), cipher.final()]);
fs.writeFileSync("customers.enc", Buffer.concat([salt, iv, cipher.getAuthTag(), body]));

const saved = fs.readFileSync("customers.enc");
const decipher = crypto.createDecipheriv("aes-256-gcm", derive(saved.subarray(0, 16)), saved.subarray(16, 28));
decipher.setAuthTag(saved.subarray(28, 44));
const plain = Buffer.concat([decipher.update(saved.subarray(44)), decipher.final()]).toString();
console.log("Restored:", plain === fs.readFileSync("data/customers.csv", "utf8"));
console.log(plain.split("\n", 2).join("\n"));
