const NAMES = `Alt ArrowDown ArrowLeft ArrowRight ArrowUp Backspace Control Delete End Enter Escape Home Insert Meta
  PageDown PageUp Shift Space Tab`.split(/\s+/);

const SPELLINGS = new Map([
  ...NAMES.map((name) => [name.toLowerCase(), name] as const),
  ...Object.entries({
    cmd: "Meta",
    command: "Meta",
    ctrl: "Control",
    del: "Delete",
    down: "ArrowDown",
    esc: "Escape",
    left: "ArrowLeft",
    option: "Alt",
    return: "Enter",
    right: "ArrowRight",
    up: "ArrowUp",
  }),
]);

/** The keys of a chord such as `ctrl+a`, by Playwright's names. */
export function spellKey(chord: string): string[] {
  return chord.split(/(?<=[^+])\+/).map((key) => SPELLINGS.get(key.toLowerCase()) ?? key.replace(/^f(?=\d)/, "F"));
}
