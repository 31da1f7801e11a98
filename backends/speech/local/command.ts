import { AUDIO_FORMATS, type CommandProviderConfig } from "../config.ts";
import { characters, partByPart, type Speaker, type SpeechDeps } from "../speaker.ts";
import { DEFAULT_TIMEOUT_SECONDS, TempWorkdir } from "./temp_workdir.ts";

type Settings = CommandProviderConfig & { command: string };

/** The operator's own shell command. The text reaches it only as a file, and no path of the caller's does at all. */
export function commandSpeaker(deps: SpeechDeps, name: string, settings: Settings): Speaker {
  const title = `The speech command "${name}"`;
  const { command, voice = "", model = "", speed = deps.config.speed ?? "" } = settings;

  return {
    title,
    formats: formatsOf(settings),
    preferred: settings.voice_compatible ? "ogg" : undefined,
    limits: [characters(settings.max_text_length || 5000)],

    speak: partByPart(async (text, format, signal) => {
      await using bench = await TempWorkdir.open(title, deps);
      const input = await bench.write("input.txt", text);
      const output = `output.${format}`;

      const { script, variables } = fillTemplate(command, {
        input_path: input,
        text_path: input,
        output_path: bench.pathOf(output),
        format,
        voice: `${voice}`,
        model: `${model}`,
        speed: `${speed}`,
      });
      await bench.run("/bin/sh", ["-c", script], {
        timeoutSeconds: settings.timeout ?? settings.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS,
        hint: `Raise tts.providers.${name}.timeout.`,
        passthrough: settings.env_passthrough,
        variables,
        signal,
      });
      return await bench.readAudio(output);
    }),
  };
}

/** A command that is told the format, or has not declared one, is tried for any. What it writes is checked anyway. */
function formatsOf({ command, output_format, format: declared = output_format }: Settings): Speaker["formats"] {
  if (declared && !command.includes("{format}")) return [declared];

  const usual = declared ?? "mp3";
  return [usual, ...AUDIO_FORMATS.filter((format) => format !== usual)];
}

/** Text that means itself to a shell, quoted or not, and so even to a second shell that the command starts. */
const PLAIN = /^[\w./:@%+,-]+$/;

const CLOSERS: Readonly<Record<string, string>> = { "'": "'", '"': '"', "`": "`", "$(": ")", "(": ")" };

/**
 * Fills the `{name}` placeholders of shell text; `{{` and `}}` stand for braces. A value that is not plain never enters
 * the text: it goes in a variable, so that however odd the quoting around it, the shell does not take it for syntax.
 */
export function fillTemplate(
  template: string,
  values: Readonly<Record<string, string>>,
): { script: string; variables: Record<string, string> } {
  const names = Object.keys(values).join("|");
  const marks = new RegExp(String.raw`(?<!\$)(?:\{\{(${names})\}\}|\{(${names})\})|\{\{|\}\}`, "g");
  const variables: Record<string, string> = {};

  const script = template.replace(
    marks,
    (mark, doubled: string | undefined, single: string | undefined, at: number) => {
      const name = doubled ?? single;
      if (name === undefined) return mark[0]!;

      const value = values[name]!;
      if (PLAIN.test(value)) return value;

      const variable = `TALARIA_TTS_${name.toUpperCase()}`;
      variables[variable] = value;
      return expansion(variable, closerAwaited(template.slice(0, at)));
    },
  );
  return { script, variables };
}

function expansion(variable: string, closer: string | undefined): string {
  if (closer === '"') return `\${${variable}}`;
  return closer === "'" ? `'"\${${variable}}"'` : `"\${${variable}}"`;
}

/** What would close the innermost quotation or substitution that is open at the end of this text. */
function closerAwaited(text: string): string | undefined {
  const awaited: string[] = [];

  for (let at = 0; at < text.length; at++) {
    const inner = awaited.at(-1);
    const token = text.startsWith("$(", at) ? "$(" : text[at]!;

    if (token === inner) awaited.pop();
    else if (inner === "'") continue;
    else if (token === "\\") at++;
    else if (inner === '"' && token !== "$(" && token !== "`") continue;
    else if (token === "#" && /^\s?$/.test(text[at - 1] ?? "")) at = `${text}\n`.indexOf("\n", at);
    else if (CLOSERS[token]) {
      awaited.push(CLOSERS[token]);
      at += token.length - 1;
    }
  }
  return awaited.at(-1);
}
