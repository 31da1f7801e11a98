import { INSPECT, showAs } from "../node/inspection.ts";

export type HeadersInit = Iterable<readonly string[]> | Record<string, unknown>;

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init: HeadersInit = []) {
    for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) this.append(name!, value);
  }

  append(name: string, value: unknown): void {
    const key = keyOf(name);
    this.#values.set(key, [...this.#values.get(key) ?? [], String(value).trim()]);
  }

  set(name: string, value: unknown): void {
    this.delete(name);
    this.append(name, value);
  }

  delete(name: string): void {
    this.#values.delete(keyOf(name));
  }

  get(name: string): string | null {
    return this.#values.get(keyOf(name))?.join(", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...this.#values.get("set-cookie") ?? []];
  }

  has(name: string): boolean {
    return this.#values.has(keyOf(name));
  }

  *entries(): Generator<[string, string]> {
    for (const name of Array.from(this.#values.keys()).sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)!]) yield [name, value];
    }
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  [INSPECT](): object {
    return showAs("Headers", Object.fromEntries(this));
  }
}

function keyOf(name: string): string {
  return String(name).toLowerCase();
}
