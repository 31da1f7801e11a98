import { AUDIO_FORMATS, type CommandProviderConfig } from "../config.ts";
import { characters, partByPart, type Speaker, type SpeechDeps } from "../speaker.ts";
import { DEFAULT_TIMEOUT_SECONDS, TempWorkdir } from "./temp_workdir.ts";

type Settings = CommandProviderConfig & { command: string };

/** Speaks with the operator's shell command. The command gets the text only as a file, and never a caller's path. */
export function commandSpeaker(deps: SpeechDeps, name: string, settings: Settings): Speaker {
  const title = `The speech command "${name}"`;
  const { command, voice = "", model = "", speed = deps.config.speed ?? "" } = settings;

  return {
    title,
    formats: formatsOf(settings),
    preferred: settings.voice_compatible ? "ogg" : undefined,
    limits: [characters(settings.max_text_length || 5000)],

    speak: partByPart(async (text, format, signal) => {
      await using workdir = await TempWorkdir.open(title, deps);
      const input = await workdir.write("input.txt", text);
      const output = `output.${format}`;

      const { script, variables } = fillTemplate(command, {
        input_path: input,
        text_path: input,
        output_path: workdir.pathOf(output),
        format,
        voice: `${voice}`,
        model: `${model}`,
        speed: `${speed}`,
      });
      await workdir.run("/bin/sh", ["-c", script], {
        timeoutSeconds: settings.timeout ?? settings.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS,
        hint: `Raise tts.providers.${name}.timeout.`,
        passthrough: settings.env_passthrough,
        variables,
        signal,
      });
      return await workdir.readAudio(output);
    }),
  };
}

/** A command that takes `{format}`, or declares no format, is asked for any. Its output is checked anyway. */
function formatsOf({ command, output_format, format: declared = output_format }: Settings): Speaker["formats"] {
  if (declared && !command.includes("{format}")) return [declared];

  const usual = declared ?? "mp3";
  return [usual, ...AUDIO_FORMATS.filter((format) => format !== usual)];
}

/** Text that a shell reads literally whether or not it is quoted, even in a nested shell. */
const PLAIN = /^[\w./:@%+,-]+$/;

const CLOSERS: Readonly<Record<string, string>> = { "'": "'", '"': '"', "`": "`", "$(": ")", "(": ")" };

/**
 * Fills the `{name}` placeholders in shell text. `{{` and `}}` are literal braces. A value that is not `PLAIN` is
 * passed in a variable, so the shell cannot parse it as syntax, whatever the quoting around it.
 */
function fillTemplate(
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
      return expansion(variable, expectedCloser(template.slice(0, at)));
    },
  );
  return { script, variables };
}

function expansion(variable: string, closer: string | undefined): string {
  if (closer === '"') return `\${${variable}}`;
  return closer === "'" ? `'"\${${variable}}"'` : `"\${${variable}}"`;
}

/** What would close the innermost quotation or substitution that is open at the end of this text. */
function expectedCloser(text: string): string | undefined {
  const expected: string[] = [];

  for (let at = 0; at < text.length; at++) {
    const inner = expected.at(-1);
    const token = text.startsWith("$(", at) ? "$(" : text[at]!;

    if (token === inner) expected.pop();
    else if (inner === "'") continue;
    else if (token === "\\") at++;
    else if (inner === '"' && token !== "$(" && token !== "`") continue;
    else if (token === "#" && /^\s?$/.test(text[at - 1] ?? "")) at = `${text}\n`.indexOf("\n", at);
    else if (CLOSERS[token]) {
      expected.push(CLOSERS[token]);
      at += token.length - 1;
    }
  }
  return expected.at(-1);
}
