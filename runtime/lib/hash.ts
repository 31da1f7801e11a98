/** In hex. Node's crypto is loaded only now, as most commands never need it. */
export function sha256(content: string | Uint8Array): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", content);
}
