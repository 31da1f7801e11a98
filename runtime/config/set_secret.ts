import { join } from "node:path";
import { ConfigError } from "./config_error.ts";
import { editDotenv, parseDotenv } from "./dotenv.ts";
import { checkSize, rewriteFile } from "./rewrite_file.ts";

/** An upper-case key names a secret rather than a setting. */
export function isSecretName(key: string): boolean {
  return /^[A-Z_][A-Z\d_]*$/.test(key);
}

/** Saves a variable to `.env` in the home folder, readable only by its owner. Returns the file's path. */
export async function setSecret(home: string, name: string, value: string): Promise<string> {
  if (!isSecretName(name)) throw new ConfigError(`"${name}" cannot name a secret. Use capitals, digits and _.`);
  if (value.includes("\0")) throw new ConfigError(`${name} cannot hold a NUL character, as no variable can.`);

  const file = join(home, ".env");

  function edit(text: string): string {
    const edited = editDotenv(text, name, value);
    checkSize(edited, file);
    if (parseDotenv(edited).values[name] === value) return edited;

    throw new ConfigError(`${file}:${parseDotenv(text).badLines[0]}: Close the quote on this line, then try again.`);
  }

  await rewriteFile(file, edit, { mode: 0o600 });
  return file;
}
