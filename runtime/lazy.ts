/** Something that is made when it is first wanted, and disposed of only if it was. */
export class Lazy<Value extends AsyncDisposable> implements AsyncDisposable {
  readonly #make: () => Promise<Value>;
  #made?: Promise<Value>;

  constructor(make: () => Promise<Value>) {
    this.#make = make;
  }

  get(): Promise<Value> {
    return this.#made ??= this.#make();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _value = await this.#made?.catch(() => undefined);
  }
}
