/** macOS's sandbox. The profile comes from a library whose makers test it there. */

import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { fileURLToPath } from "node:url";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import { quote } from "../../../../runtime/lib/shell.ts";
import type { PathRule, SandboxRules } from "../../../../runtime/policy/sandbox_rules.ts";

/** The spawner is confined before it starts, and so must be able to read its own code. */
const OWN_CODE = ["backends", "runtime"].map((name) => fileURLToPath(new URL(`../../../../${name}`, import.meta.url)));

export function underSeatbelt(command: string[], { paths, sockets, network }: SandboxRules): string[] {
  const pathsWith = (wanted: PathRule["access"]) =>
    paths.filter(({ access, source }) => access === wanted && !source).map(({ path }) => path);
  const [hidden, readable, writable] = [pathsWith("none"), pathsWith("read"), pathsWith("write")];

  const isWritable = (path: string) => writable.some((folder) => isWithin(path, folder));
  const readsAll = readable.includes("/");
  const opened = [...readable, ...writable].filter((path) => !readsAll || hidden.some((it) => isWithin(path, it)));

  return [
    "/bin/sh",
    "-c",
    `exec ${
      wrapCommandWithSandboxMacOS({
        command: `exec ${command.map(quote).join(" ")}`,
        binShell: "/bin/sh",
        readConfig: {
          denyOnly: readsAll ? hidden : ["/", ...hidden],
          allowWithinDeny: [...opened, ...OWN_CODE, Deno.execPath()],
        },
        writeConfig: { allowOnly: writable, denyWithinAllow: [...hidden, ...readable].filter(isWritable) },
        needsNetworkRestriction: !network,
        allowUnixSockets: [...sockets],
        allowPty: true,
        allowGitConfig: true,
      })
    }`,
  ];
}
