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
      if (!(at >= 0 && at + size <= this.length)) throw outOfRange(`The offset ${at} is out of range.`);
      return new DataView(this.buffer, this.byteOffset, this.length)[`get${type}`](at, isLittle);
    };

    const write = function (this: Uint8Array, value: never, at = 0): number {
      const bytes = new Uint8Array(size);
      new DataView(bytes.buffer)[`set${type}`](0, value, isLittle);

      const wrapped = !type.startsWith("Float") && Math.abs(Number((read.call(bytes) as never) - value)) >= 1;
      if (wrapped) throw outOfRange(`The value ${value} is out of range for ${name}.`);

      this.set(bytes, at);
      return at + size;
    };

    for (const spelling of [name, name.replace("UInt", "Uint")]) {
      numberMethods[`read${spelling}${order}`] = read;
      numberMethods[`write${spelling}${order}`] = write;
    }
  }
}

// These take the size as an argument, of up to six bytes.
for (const name of ["Int", "UInt", "Uint"]) {
  const wrap = name === "Int" ? BigInt.asIntN : BigInt.asUintN;

  for (const order of ["BE", "LE"]) {
    /** The places of the number's bytes, from the least significant. */
    const placesOf = ({ length }: Uint8Array, at: number, size: number): number[] => {
      if (!(size >= 1 && size <= 6 && at >= 0 && at + size <= length)) {
        throw outOfRange("The offset or size is out of range.");
      }
      return Array.from({ length: size }, (_, index) => at + (order === "LE" ? index : size - 1 - index));
    };

    numberMethods[`read${name}${order}`] = function (this: Uint8Array, at: number, size: number): number {
      const whole = placesOf(this, at, size).reduceRight((sum, place) => 256 * sum + this[place]!, 0);
      return Number(wrap(8 * size, BigInt(whole)));
    };

    numberMethods[`write${name}${order}`] = function (
      this: Uint8Array,
      value: number,
      at: number,
      size: number,
    ): number {
      const whole = BigInt(Math.trunc(value));
      if (wrap(8 * size, whole) !== whole) {
        throw outOfRange(`The value ${value} is out of range for ${size} bytes.`);
      }

      placesOf(this, at, size).forEach((place, index) =>
        this[place] = Number(BigInt.asUintN(8, whole >> BigInt(8 * index)))
      );
      return at + size;
    };
  }
}

function outOfRange(message: string): RangeError {
  return Object.assign(new RangeError(message), { code: "ERR_OUT_OF_RANGE" });
}
