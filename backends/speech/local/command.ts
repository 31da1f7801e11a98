import { AUDIO_FORMATS, type CommandProviderConfig } from "../config.ts";
import { characters, partByPart, type Speaker, type SpeechDeps } from "../speaker.ts";
import { fillTemplate } from "./fill_template.ts";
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
