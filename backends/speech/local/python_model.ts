import { ToolError } from "../../../runtime/lib/errors.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";
import { wrapPcm } from "../audio/wav.ts";
import { SPEECH_PROVIDERS } from "../config.ts";
import { hostPath, type Speaker, type SpeechDeps } from "../speaker.ts";
import source from "./speak.py" with { type: "text" };
import { TempWorkdir } from "./temp_workdir.ts";

/** Both models speak at this rate. */
const SAMPLE_RATE = 24_000;

/** The timeout for each part. It is long because the first call downloads the model. */
const DEFAULT_TIMEOUT_SECONDS = 600;

const HUB_VARIABLES = ["HF_HOME", "HF_HUB_CACHE", "HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_TOKEN"];

/** Speaks with a model that is a Python package. `options` are the arguments of its function in speak.py. */
export function pythonModel(engine: "neutts" | "kittentts", options: object, deps: SpeechDeps): Speaker["speak"] {
  const { title, install } = SPEECH_PROVIDERS[engine];
  const { python: given, timeout = DEFAULT_TIMEOUT_SECONDS } = deps.config[engine] ?? {};
  const advice = `Run \`${install}\`, or set tts.${engine}.python to a Python that has it.`;

  return async function* (parts, _format, signal) {
    const name = given || "python3";
    const python = findProgram(name.includes("/") ? hostPath(name, deps) : name, deps.env);
    if (!python) throw new ToolError("unavailable", `${title} needs Python, and ${name} was not found. ${advice}`);

    await using workdir = await TempWorkdir.open(title, deps);
    const request = await workdir.write("request.json", JSON.stringify({ engine, options, parts, advice }));

    await workdir.run(python, [await workdir.write("speak.py", source), request], {
      timeoutSeconds: timeout * parts.length,
      hint: `Raise tts.${engine}.timeout.`,
      passthrough: HUB_VARIABLES,
      signal,
    });
    for (const index of parts.keys()) yield wrapPcm(await workdir.readAudio(`${index}.pcm`), SAMPLE_RATE);
  };
}
