import { callPlatform } from "../call_platform.ts";

export function fileUrlOf(path: string): string {
  return callPlatform("changeUrl", "file:///", "pathname", path.replace(/[%\\\n\r\t]/g, encodeURIComponent)).href;
}

export function filePathOf(url: string): string {
  return callPlatform("filePathOf", url);
}
