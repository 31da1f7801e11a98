const claims = { sub: "Zoë", scopes: ["read", "write"], exp: 1735689600 };
const token = [{ alg: "none" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(
  ".",
);
await tools.write_file({ path: "token.txt", content: token });

const { content } = await tools.read_file({ path: "token.txt", encoding: "base64" });
const raw = Buffer.from(content, "base64");
const payload = JSON.parse(Buffer.from(raw.toString().split(".")[1], "base64url"));

console.log(raw, payload, new Date(payload.exp * 1000));
console.log(Buffer.byteLength(payload.sub), raw.slice(0, 4).toString("hex"), Buffer.isBuffer(raw), `${raw}` === token);
console.log(JSON.stringify(Buffer.concat([Buffer.from([1, 2]), Buffer.alloc(1)])), { empty: Buffer.from("") });
