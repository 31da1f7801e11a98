const header = new DataView(new ArrayBuffer(8));
header.setUint32(0, 0x89504e47);
header.setFloat32(4, 1.5, true);

const bytes = Uint8Array.from([...new Uint8Array(header.buffer), ...new TextEncoder().encode("naïve\0🙂")]);
await tools.write_file({ path: "out/blob.bin", content: btoa(String.fromCharCode(...bytes)), encoding: "base64" });

const { content } = await tools.read_file({ path: "out/blob.bin", encoding: "base64" });
const read = Uint8Array.from(atob(content), (char) => char.charCodeAt(0));
console.log(read, new Float32Array(read.buffer, 4, 1));

const decoder = new TextDecoder();
console.log(Array.from(read.subarray(8), (byte) => decoder.decode(Uint8Array.of(byte), { stream: true })));
console.log(JSON.stringify(new TextDecoder("latin1").decode(read.subarray(8, 14))));

for (
  const attempt of [() => new TextDecoder("utf-8", { fatal: true }).decode(read), () => atob("*"), () => btoa("🙂")]
) {
  try {
    attempt();
  } catch (error) {
    console.log(error.name);
  }
}
