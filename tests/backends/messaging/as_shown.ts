import assert from "node:assert/strict";

/** Text as a reader of WeCom, Feishu or DingTalk sees it. It fails on what would have been a mention or a link. */
export function asShown(text) {
  assert.doesNotMatch(text, /<@|<at? |(^|\s)@all\b|@所有人/);
  return { text: text.replaceAll("\u200b", "") };
}
