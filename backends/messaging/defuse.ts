const ZERO_WIDTH_SPACE = "\u200b";

/** `<@user>`, `<at …>`, `<a href…>`, and a call to everyone that is not part of an e-mail address. */
const ACTIVE = /<(?=@|at?\s)|(?<![\w.])@(?=all\b)|@(?=所有人)/gi;

/** WeCom, Feishu and DingTalk have no way to escape a mention or a link, so an invisible character breaks it. */
export function escapeMentions(text: string): string {
  return text.replace(ACTIVE, `$&${ZERO_WIDTH_SPACE}`);
}
