/** To DuckDuckGo and SearXNG, a word such as `!important` is an order to search somewhere else. In quotes it is text. */
export function quoteBangs(query: string): string {
  return query.replace(/"[^"]*"|(?<!\S)![^\s"]+/g, (found) => found.startsWith("!") ? `"${found}"` : found);
}
