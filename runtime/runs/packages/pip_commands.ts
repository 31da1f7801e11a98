/** Reads `pip install` commands, which Talaria takes as a way to name packages. */

const MAX_CHARS = 4000;

const INSTALL = /^\s*(?:(?:python3?|\{sys\.executable\})\s+-m\s+|uv\s+)?pip3?\s+(?:-q\s+)?install\b(.*)$/;
const DISCARDED_OUTPUT = /\s(?:[\d&]?>\s*(?:\/dev\/null|&\d)|\|\s*(?:tail|head|grep)\b[^;&|]*|\|\|\s*true\b|#.*)/g;
const WORD = /"([^"]*)"|'([^']*)'|(\S+)/g;

/** These do not change what is installed. */
const SWITCHES = `
  quiet upgrade user break-system-packages no-cache-dir no-input system disable-pip-version-check
  no-warn-script-location root-user-action=ignore prefer-binary
`.trim().split(/\s+/).map((name) => `--${name}`);

/** Names that scripts install in order to import a well-known package that has another name. */
const USUAL_NAMES: ReadonlyMap<string, string> = new Map(Object.entries({
  "bs4": "beautifulsoup4",
  "opencv-python": "opencv-python-headless",
  "pil": "pillow",
  "sklearn": "scikit-learn",
  "yaml": "pyyaml",
}));

/** What the command installs. It is `undefined` for any other command, and if an option could change the outcome. */
export function requirementsOfCommand(command: string): string[] | undefined {
  const [, given] = command.length <= MAX_CHARS && INSTALL.exec(command) || [];
  if (given === undefined) return undefined;

  const named = Array.from(given.replace(DISCARDED_OUTPUT, " ").matchAll(WORD))
    .map(([word, doubleQuoted, singleQuoted]) => doubleQuoted ?? singleQuoted ?? word.replace(/.*[;&|].*/, "&"))
    .filter((word) => !/^-[qUv]+$/.test(word) && !SWITCHES.includes(word) && word !== "pip");

  return named.every((word) => /^[\w{]/.test(word)) ? named.map(withUsualName) : undefined;
}

export function withUsualName(requirement: string): string {
  return USUAL_NAMES.get(requirement.toLowerCase()) ?? requirement;
}
