/** In hex. Node's crypto is loaded only now, as most commands never need it. */
export function sha256(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text);
}
