import type { CipherSetter } from "../../crypto_state.ts";
import { callPlatform } from "../call_platform.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { bytesOf } from "../web/text_coding.ts";
import { makeTransform } from "./lazy_transform.ts";
import { withCode } from "./node_errors.ts";
import { exports as decoders } from "./string_decoder.ts";
import { copyOf } from "./value_copy.ts";

type Decoder = { write(bytes: Uint8Array): string; end(bytes: Uint8Array): string };

const { StringDecoder } = decoders as { StringDecoder: new (encoding: string) => Decoder };

/** What `createCipheriv` and `createDecipheriv` return. The real one is in V8. */
export class Cipher {
  readonly #id: number;
  /** A character, or a group of base64, may span two outputs. */
  #decoder?: Decoder;
  #authTag?: number[];

  constructor(encrypts: boolean, args: unknown[]) {
    this.#id = callPlatform("openCipher", encrypts, copyOf(args));
  }

  update(data: string | ArrayBufferView, inputEncoding?: string, encoding = "buffer"): Buffer | string {
    const input = typeof data === "string" ? from(data, inputEncoding ?? "utf8") : bytesOf(data);
    return this.#output("write", callPlatform("updateCipher", input, this.#id), encoding);
  }

  final(encoding = "buffer"): Buffer | string {
    const { output, authTag } = callPlatform("finishCipher", this.#id);
    this.#authTag = authTag;
    return this.#output("end", Uint8Array.from(output), encoding);
  }

  getAuthTag(): Buffer {
    if (this.#authTag) return from(this.#authTag);
    throw withCode(new Error("Invalid state for operation getAuthTag"), "ERR_CRYPTO_INVALID_STATE");
  }

  setAuthTag(tag: unknown, encoding?: string): this {
    return this.#set("setAuthTag", [from(tag, encoding)]);
  }

  setAAD(data: unknown, options?: unknown): this {
    return this.#set("setAAD", [from(data), options]);
  }

  setAutoPadding(pads = true): this {
    return this.#set("setAutoPadding", [pads]);
  }

  #set(setter: CipherSetter, args: unknown[]): this {
    callPlatform("setUpCipher", this.#id, setter, copyOf(args));
    return this;
  }

  #output(step: keyof Decoder, bytes: Uint8Array, encoding: string): Buffer | string {
    const output = from(bytes.buffer);
    return encoding === "buffer" ? output : (this.#decoder ??= new StringDecoder(encoding))[step](output);
  }
}

makeTransform(Cipher, { transform: (cipher, chunk) => cipher.update(chunk), flush: (cipher) => cipher.final() });
