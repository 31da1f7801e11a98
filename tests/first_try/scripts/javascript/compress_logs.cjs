// Compress the logs with gzip and Brotli and verify that they restore.
const fs = require("node:fs");
const zlib = require("node:zlib");
const { pipeline } = require("node:stream/promises");

async function main() {
  for (const name of fs.readdirSync("logs").sort()) {
    const file = `logs/${name}`;
    const original = fs.readFileSync(file);
    await pipeline(fs.createReadStream(file), zlib.createGzip(), fs.createWriteStream(`${file}.gz`));
    const gzip = zlib.gunzipSync(fs.readFileSync(`${file}.gz`)).equals(original);
    const brotli = zlib.brotliDecompressSync(zlib.brotliCompressSync(original)).equals(original);
    console.log(name, { gzip, brotli, smaller: fs.statSync(`${file}.gz`).size < original.length });
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
