/** Returns a hex digest. Node's crypto is loaded on first use, because most commands never need it. */
export function sha256(content: string | Uint8Array): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", content);
}
