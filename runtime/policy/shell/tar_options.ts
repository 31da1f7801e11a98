import { Options } from "./options.ts";

/** tar's first argument is a bundle of flags even without a dash. */
export function tarOptions([mode = "", ...rest]: readonly string[]): Options {
  return new Options([mode.replace(/^(?!-)/, "-"), ...rest], { valued: "-f --file -C --directory" });
}
