// Blobs, forms, requests, web streams and events, without the network.
import { Blob as BufferBlob } from "node:buffer";
import fs from "node:fs";
import { Duplex, PassThrough, Readable, Writable } from "node:stream";
import { blob, json, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import * as web from "node:stream/web";
import { gunzipSync } from "node:zlib";

const failure = (promise) => promise.then(() => "no error", (error) => error.name);

const greeting = new Blob(["é", Uint8Array.of(33), new Blob([1])], { type: "Text/Plain" });
console.log(greeting, await greeting.slice(-2).text(), BufferBlob === Blob, structuredClone(greeting).size);
console.log(new File([greeting], "a.txt", { lastModified: 5 }));

const form = new FormData();
form.append("tag", 1);
form.append("note", "two\nlines");
form.append("tag", 2);
form.append("data", new Blob([Uint8Array.of(0, 255, 13, 10, 45, 45)]), "é; name=x.bin");
console.log(form.getAll("tag"), form.has("none"), form.get("none"));
form.set("tag", 3);

const request = new Request("http://example.test/a b", { method: "post", body: form, headers: { "X-Try": 1 } });
const copy = new Request(request.clone(), { method: "PUT" });
console.log(request.url, request.method, copy.method, copy.headers.get("x-try"), request.bodyUsed);
for (const [name, value] of await copy.formData()) {
  console.log(name, value.name ? [value.name, value.type, new Uint8Array(await value.arrayBuffer())] : [value]);
}

const answer = Response.json({ a: 1 }, { status: 201 });
console.log(answer.status, await answer.clone().blob(), await json(answer.body), answer.bodyUsed, new Response().body);
console.log([...await new Response(new URLSearchParams({ a: "b c" })).formData()]);
console.log(await failure(new Response("a").formData()));

const streamed = new Response(new Blob(["one ", "two"]).stream());
console.log(await streamed.clone().text(), await streamed.text(), await failure(streamed.text()));

const long = "é😀".repeat(30_000);
const packed = Readable.toWeb(Readable.from([long.slice(0, 2), long.slice(2)]))
  .pipeThrough(new TextEncoderStream()).pipeThrough(new CompressionStream("gzip"));
await packed.pipeTo(Writable.toWeb(fs.createWriteStream("long.gz")));
const unpacked = (await fs.openAsBlob("long.gz")).stream().pipeThrough(new DecompressionStream("gzip"));
console.log(await text(unpacked.pipeThrough(new TextDecoderStream())) === long);
console.log(String(gunzipSync(fs.readFileSync("long.gz"))) === long);
console.log(
  await failure(text(new Blob(["no gzip"]).stream().pipeThrough(new DecompressionStream("gzip")))) === "no error",
);
fs.rmSync("long.gz");

const twice = new TransformStream({ transform: (chunk, controller) => controller.enqueue(`${chunk}${chunk}`) });
await pipeline(Readable.fromWeb(new Blob(["é"]).stream()), Duplex.fromWeb(twice), fs.createWriteStream("twice.txt"));
await pipeline(new Response("piped").body, fs.createWriteStream("piped.txt"));

const written = [];
await pipeline(["a", "b"], Writable.fromWeb(new WritableStream({ write: (chunk) => void written.push(`${chunk}`) })));
console.log(written, (await blob(Readable.from(["abc"]))).size, web.ReadableStream === ReadableStream);
console.log(await text(greeting.stream().pipeThrough(Duplex.toWeb(new PassThrough()))));

const broken = new ReadableStream({ pull: (controller) => controller.error(new RangeError("broken")) });
console.log(await failure(text(Readable.fromWeb(broken))));
console.log(await text(Readable.toWeb(fs.createReadStream("absent"))).catch((error) => error.code));

const target = new EventTarget();
target.addEventListener("change", (event) => event.detail < 0 && event.preventDefault());
target.addEventListener("change", (event) => event.stopImmediatePropagation());
target.addEventListener("change", () => console.log("not reached"));
console.log([1, -1].map((detail) => target.dispatchEvent(new CustomEvent("change", { detail, cancelable: true }))));
