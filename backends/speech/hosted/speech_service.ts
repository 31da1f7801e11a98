import { HostedService, ServiceError, type ServiceRequest } from "../../http/hosted_service.ts";
import { SPEECH_PROVIDERS, type SpeechProviderName } from "../config.ts";

/** A long part is minutes of speech, and some services respond only when all of it is ready. */
export const TIMEOUT_SECONDS = 300;

/** Google and xAI refuse a bad key with 400. */
const BAD_KEY = /API key not valid|API key expired|incorrect API key/i;

export class SpeechService extends HostedService {
  constructor(name: SpeechProviderName, baseUrl: string, headers: Record<string, string>) {
    const { title, keys } = SPEECH_PROVIDERS[name];
    super({ title, baseUrl, headers, keyAdvice: `Check ${keys.join(" or ")}.`, timeoutSeconds: TIMEOUT_SECONDS });
  }

  /** For a service whose answer is the audio itself. */
  async audio(request: ServiceRequest): Promise<Uint8Array> {
    return (await this.send(request)).bytes;
  }

  /** Decodes audio that a response holds as text. */
  decode(audio: string, encoding: "base64" | "hex"): Uint8Array<ArrayBuffer> {
    try {
      return encoding === "hex" ? Uint8Array.fromHex(audio) : Uint8Array.fromBase64(audio);
    } catch {
      throw this.malformed(`The audio is not in ${encoding}`);
    }
  }

  override statusError(status: number, body: unknown, waitSeconds?: number): ServiceError {
    const refusal = super.statusError(status, body, waitSeconds);
    if (status !== 400 || !BAD_KEY.test(refusal.message)) return refusal;

    const { code, message } = super.statusError(401, body);
    return new ServiceError(code, message.replace("401", "400"), status, body);
  }
}

/** `tts.speed` applies to all providers, so it is clamped to each one's range. */
export function speedWithin(min: number, max: number, speed: number | undefined): number | undefined {
  return speed === undefined ? undefined : Math.min(max, Math.max(min, speed));
}
