/** Decides which parts of a variable's value are secret. */

/**
 * Where a variable comes from, which decides the doubtful cases. Few variables of the `process` are secrets, and many
 * of a `project`'s `.env` are. Those that the `operator` gives Talaria count as secrets unless they are plainly not.
 */
export type VariableSource = "process" | "project" | "operator";

const SECRET_WORDS = [
  /PASSWORD|PASSWD|PASSPHRASE|PASSCODE|CREDENTIAL|(SECRETS?|TOKEN|(API|ACCESS|SECRET|PRIVATE|AUTH|MASTER)KEY)(_|\d|$)/,
  /(^|_)(KEYS?|(DB|SSH|PG)?PASS|PW|PAT|PIN|PSK|AUTH|AUTHORIZATION|BEARER|JWT|SALT|DSN|WEBHOOK|COOKIE|MNEMONIC)(_|\d|$)/,
  /(?<!^|^OLD)PWD(_|$)/,
];

/** Ends the name of a setting, even of one that is about a secret, such as `TOKEN_FILE` or `AUTH_MODE`. */
const SETTING_NAME = lastWord(
  "ENV ENVIRONMENT MODE TYPE KIND METHOD PROVIDER BACKEND DRIVER ALGORITHM FORMAT LEVEL VERSION ENABLED MODEL",
  "FILE PATH DIR FOLDER ROOT HOME SOCK SOCKET URL URI ENDPOINT HOST HOSTNAME DOMAIN PORT REGION ZONE TZ TIMEZONE",
  "NAME USER USERS USERNAME EMAIL ADDRESS CHANNEL PROFILE PROJECT BUCKET BRANCH NAMESPACE TARGET LANG LOCALE",
  "TTL TIMEOUT EXPIRY LIFETIME SECONDS MS LENGTH LIMIT SIZE COUNT PREFIX SCOPE SCOPES ISSUER AUDIENCE FLAGS OPTIONS",
);
const ID_NAME = lastWord("ID IDS SHA COMMIT");
const PUBLIC_KEY_NAME = /(PUBLIC|PUBLISHABLE)_KEY$/;
/** Whoever has such an address can use it. */
const SECRET_URL_NAME = /(WEBHOOK|SECRET)_UR[LI]$/;

/** The forms in which well-known services issue their keys. */
const ISSUED_KEY = new RegExp(
  "^((sk|xox[a-z]|xapp|glpat|pypi)-|(gh[pousr]|github_pat|[sr]k_(live|test)|whsec)_)[\\w-]{10,}$|" +
    "^(hf_|npm_|AIza)[\\w-]{30,}$|^A[KS]IA[A-Z\\d]{16}$|^eyJ[\\w-]+\\.[\\w-]+\\.[\\w-]+$|PRIVATE KEY-----",
);

/** A word, a number, a host or an e-mail address, or a list of them. */
const PLAIN_VALUE = /^[A-Za-z]+$|^[\d\s.,:+-]+[a-z]{0,3}$|^[\w.+@-]+[.:][\w.:,@-]+$/;
/** A key in base64 may start with a slash too, so the first folder of an absolute path must be a word. */
const PATH = /^(~|\.\.?|\/[A-Z]?[a-z_-]{2,}\d?)(\/[\w.@ /:-]*)?$/;
const URL_START = /^[a-z][\w+.:-]*:\/\//i;

/** `scheme://user:password@host`, which may lack the scheme. A password may hold an `@` that nobody escaped. */
const USER_AND_PASSWORD = /(?:^(?![\w+.:-]+:\/\/)|:\/\/)[^\s:/]*:([^\s/]+)@|:\/\/[^\s:/@]*:(?!\d+\/)([^\s@]+)@/g;
const USER_ALONE = /:\/\/([^\s:/@]+)@/g;
/** A parameter of a URL, a field of a connection string, or a key of JSON. */
const FIELD = /(?<![\w-])([\w-]{1,64})(?:=|": ?")([^\s;&"']+)/g;

export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  if (SECRET_URL_NAME.test(words)) return true;
  return SECRET_WORDS.some((word) => word.test(words)) && !SETTING_NAME.test(words) && !PUBLIC_KEY_NAME.test(words);
}

/** The whole value, or the credentials inside it, or nothing. */
export function secretsIn(name: string, value: string, source: VariableSource): string[] {
  const inside = credentialsIn(value);
  const isPath = PATH.test(value);
  if (ISSUED_KEY.test(value) || (isSecretName(name) && !isPath)) return [value, ...inside];

  if (source === "process") return inside;
  if (URL_START.test(value)) return [...inside, ...keysInUrl(value)];

  const isSetting = [SETTING_NAME, ID_NAME, PUBLIC_KEY_NAME].some((pattern) => pattern.test(wordsOf(name)));
  if (isSetting || isPath || inside.length > 0) return inside;

  const isDoubtful = source === "operator" && !PLAIN_VALUE.test(value);
  return isDoubtful || looksRandom(value) ? [value] : [];
}

function credentialsIn(value: string): string[] {
  const passwords = value.matchAll(USER_AND_PASSWORD).map(([, plain, withSlash]) => plain ?? withSlash!);
  const tokens = value.matchAll(USER_ALONE).map(([, user]) => user!).filter(looksRandom);
  const fields = value.matchAll(FIELD).filter(([, name]) => isSecretName(name!) || /^(pwd|sig)$/i.test(name!));

  return [...passwords, ...tokens, ...fields.map(([, , field]) => field!)].flatMap((found) => [found, decoded(found)]);
}

/** Some services put the key in the path. */
function keysInUrl(url: string): string[] {
  return url.split(/[/?&=#]/).slice(3).filter((part) => part.length >= 20 && looksRandom(part));
}

/** Whether it holds a UUID, a run of digits among letters, or a long run of letters that often change case. */
function looksRandom(text: string): boolean {
  if (/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i.test(text)) return true;

  return text.split(/[^A-Za-z\d]+/).some((run) =>
    (run.length >= 12 && /\d[A-Za-z]/.test(run)) ||
    (run.length >= 16 && (/[A-Za-z]\d/.test(run) || run.split(/[a-z][A-Z]/).length > 5))
  );
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Spells `apiKey`, `api-key` and `api.key` as `API_KEY`. */
function wordsOf(name: string): string {
  return name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[.-]/g, "_").toUpperCase();
}

function lastWord(...lists: string[]): RegExp {
  return new RegExp(`(^|_)(${lists.join(" ").replaceAll(" ", "|")})$`);
}
