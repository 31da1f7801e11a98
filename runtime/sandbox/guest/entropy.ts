import { chacha20 } from "@noble/ciphers/chacha.js";

/** The process's random bytes, drawn from each run's seed, so that a run that is taken up again gets the same ones. */
export class Entropy {
  #seed = "";
  #draws = 0;

  /** Takes the place of the source behind `os.urandom`, and so behind `uuid` and `secrets`. */
  install(): void {
    crypto.getRandomValues = (view) => {
      new Uint8Array(view.buffer, view.byteOffset, view.byteLength).set(this.draw(view.byteLength));
      return view;
    };
  }

  start(seed: string): void {
    this.#seed = seed;
    this.#draws = 0;
  }

  draw(length: number): Uint8Array {
    const nonce = new Uint8Array(Uint32Array.of(++this.#draws, 0, 0).buffer);
    return chacha20(Uint8Array.fromHex(this.#seed), nonce, new Uint8Array(length));
  }
}
