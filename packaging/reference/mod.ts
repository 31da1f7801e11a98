/** Makes the pages of docs/reference from the schemas. */

import { builtinTools } from "./builtin_tools.ts";
import { configPage } from "./config_page.ts";
import { toolsPage } from "./tools_page.ts";

const FOLDER = new URL("../../docs/reference/", import.meta.url);

export async function referencePages(): Promise<{ file: URL; text: string }[]> {
  return [
    { file: new URL("tools.md", FOLDER), text: toolsPage(await builtinTools()) },
    { file: new URL("config.md", FOLDER), text: configPage() },
  ];
}

export async function writeReference(): Promise<void> {
  for (const { file, text } of await referencePages()) await Deno.writeTextFile(file, text);
}
