import process from "node:process";
import { isCancel, multiselect, select } from "@clack/prompts";
import type { ToolsetInfo } from "../../mod.ts";
import { DEFAULT_PLATFORM } from "../../tools/presets.ts";

const ON_STDERR = { output: process.stderr };
const SAFE = { value: "safe", hint: "leaves out every tool that writes or executes" };

/** Asks for a platform, then for its toolsets. Gives `undefined` if the user cancels. */
export async function askForToolsets(
  lists: Readonly<Record<string, readonly string[]>>,
  toolsets: readonly ToolsetInfo[],
  initialPlatform: string = DEFAULT_PLATFORM,
): Promise<{ platform: string; toolsets: string[] } | undefined> {
  const platform = await select({
    ...ON_STDERR,
    message: "Which platform?",
    options: Object.keys(lists).map((value) => ({ value })),
    initialValue: initialPlatform,
  });
  if (isCancel(platform)) return undefined;

  const current = lists[platform] ?? [];
  const offered = [
    ...toolsets.map(({ name, tools }) => ({ value: name, hint: tools.join(", ") || undefined })),
    SAFE,
  ];

  // A list may also name single tools and presets. They are offered too, or saving would drop them.
  const others = current.filter((name) => !offered.some(({ value }) => value === name));

  const chosen = await multiselect({
    ...ON_STDERR,
    message: `Toolsets for ${platform}`,
    options: [...offered, ...others.map((value) => ({ value }))],
    initialValues: current,
    required: false,
  });
  return isCancel(chosen) ? undefined : { platform, toolsets: chosen };
}
