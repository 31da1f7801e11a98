const TOKEN = /\[[!^]?\]?[^\][]{0,64}\]|./gs;

/** Matches a whole text against `*`, `?` and `[a-z]`. Unlike a regular expression, many stars cannot make it slow. */
export function matchesWildcard(wildcard: string, text: string): boolean {
  const tokens = wildcard.match(TOKEN) ?? [];
  let next = 0;
  let position = 0;
  let retry: { next: number; position: number } | undefined;

  while (position < text.length) {
    const token = tokens[next];

    if (token === "*") {
      retry = { next: ++next, position };
    } else if (token !== undefined && matchesCharacter(token, text.charAt(position))) {
      next++;
      position++;
    } else if (retry) {
      next = retry.next;
      position = ++retry.position;
    } else {
      return false;
    }
  }

  return tokens.slice(next).every((token) => token === "*");
}

export function hasWildcard(text: string): boolean {
  return /[*?]|\[[^[\]]+\]/.test(text);
}

function matchesCharacter(token: string, char: string): boolean {
  if (token.length === 1) return token === "?" || token === char;

  const isNegated = /^\[[!^]/.test(token);
  const ranges = token.slice(isNegated ? 2 : 1, -1).match(/.-.|./gs) ?? [];
  return ranges.some((range) => range.charAt(0) <= char && char <= range.slice(-1)) !== isNegated;
}
