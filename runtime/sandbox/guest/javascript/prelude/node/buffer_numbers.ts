/** A `Buffer`'s methods for numbers of a fixed size, such as `readUInt32BE` and `writeDoubleLE`. */

/** Node's name for each type, `DataView`'s name, and its size in bytes. */
const TYPES = [
  ["Int8", "Int8", 1],
  ["UInt8", "Uint8", 1],
  ["Int16", "Int16", 2],
  ["UInt16", "Uint16", 2],
  ["Int32", "Int32", 4],
  ["UInt32", "Uint32", 4],
  ["BigInt64", "BigInt64", 8],
  ["BigUInt64", "BigUint64", 8],
  ["Float", "Float32", 4],
  ["Double", "Float64", 8],
] as const;

export const numberMethods: Record<string, unknown> = {};

for (const [name, type, size] of TYPES) {
  for (const order of size === 1 ? [""] : ["BE", "LE"]) {
    const isLittle = order === "LE";

    const read = function (this: Uint8Array, at = 0): number | bigint {
      return new DataView(this.buffer, this.byteOffset, this.length)[`get${type}`](at, isLittle);
    };

    const write = function (this: Uint8Array, value: never, at = 0): number {
      const bytes = new Uint8Array(size);
      new DataView(bytes.buffer)[`set${type}`](0, value, isLittle);

      const wrapped = !type.startsWith("Float") && Math.abs(Number((read.call(bytes) as never) - value)) >= 1;
      if (wrapped) throw new RangeError(`The value ${value} is out of range for ${name}.`);

      this.set(bytes, at);
      return at + size;
    };

    for (const spelling of [name, name.replace("UInt", "Uint")]) {
      numberMethods[`read${spelling}${order}`] = read;
      numberMethods[`write${spelling}${order}`] = write;
    }
  }
}
