import { resolveWheels } from "./resolve_wheels.ts";
import { type SourceOptions, WheelSources } from "./wheel_sources.ts";

export interface LocalWheel {
  filename: string;
  bytes: Uint8Array<ArrayBuffer>;
}

/** Brings the wheels that are wanted, and those that they need, into the store. Returns their hashes. */
export async function fetchWheels(lines: string[], files: LocalWheel[], options: SourceOptions): Promise<string[]> {
  const sources = new WheelSources(options);

  const pins = [];
  for (const { filename, bytes } of files) {
    const { name, version } = await sources.addLocal(filename, bytes);
    pins.push(`${name}==${version}`);
  }

  const wheels = await resolveWheels([...pins, ...lines], sources, options.target);
  const listing = wheels.map(({ name, version }) => `${name} ${version}`).join(", ");
  options.notify({ level: "progress", message: `Python packages: ${listing || "none"}.` });
  return wheels.map(({ hash }) => hash);
}
