/** Discord reads no Markdown inside a link, and a backslash there would change the address. */
const LINK = /(https?:\/\/[^\s<>]+[^<>.,:;"')\]\s])(?=([^\s<>]*[<>])?)/;

/** Styles, masked links, mentions and `:emoji:`. */
const ANYWHERE = /[\\*_~|`[<]|@(?=everyone|here)|(?<!\d):(?=[\w+-]+:(?!\/\/))/;

/** Quotes, headings, small print and lists. */
const AT_LINE_START = /[>#-](?<=^[ \t]*.)|\.(?=\s)(?<=^[ \t]*\d+\.)/;

const TOKEN = new RegExp([LINK, ANYWHERE, AT_LINE_START].map(({ source }) => source).join("|"), "gm");

/** Text that Discord shows as it was written. */
export function escapeMarkdown(text: string): string {
  return text.replace(TOKEN, (token, link?: string, bracketAfter?: string) => {
    if (link === undefined) return `\\${token}`;

    // A bare link would take in that bracket, or its backslash. Discord does not show the pair that ends it here.
    return bracketAfter ? `<${link}>` : link;
  });
}
