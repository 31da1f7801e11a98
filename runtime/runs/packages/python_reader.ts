import { z } from "zod";
import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { INSTALLER_PATH } from "../../sandbox/launch.ts";
import { packageNameOf } from "../../sandbox/packages/names.ts";
import { NoWheelError } from "../../sandbox/packages/package_error.ts";
import type { Installed, PythonPackages } from "../../sandbox/packages/python_packages.ts";
import { nativeInterpreter } from "../../sandbox/packages/target.ts";
import { wellKnownPackageOf } from "../../sandbox/packages/well_known.ts";
import { wheelHash } from "../../sandbox/packages/wheel_store.ts";
import type { PackageReader } from "../../sandbox/run_channel.ts";
import type { Needs } from "./needs.ts";
import { requirementsOfCommand } from "./pip_commands.ts";

const PART_BYTES = 8 * MIB;
const MAX_UNPACKING_MS = 5 * 60_000;

const position = z.int().min(0);

const importRequest = z.object({
  /** The module that is missing. With `null`, the script is about to start. */
  module: z.string().max(500).nullable(),
  loaded: z.array(wheelHash).max(5000),
  interpreter: nativeInterpreter.nullable(),
  /** A command that the script is about to run. If it has pip install what the run names, we answer for pip. */
  command: z.string().optional(),
});

const request = z.union([
  z.object({ read: wheelHash, file: position, start: position, length: position.max(PART_BYTES) }),
  z.object({ list: wheelHash }),
  z.object({ wheel: wheelHash, start: position }),
  z.object({ installer: z.literal(true) }),
  z.object({ unpacking: z.boolean() }),
  importRequest,
]);

export interface ReaderOptions {
  needs: Needs;
  /** `own` is a native Python with the packages of its machine. It gets only what it lacks, and what the run names. */
  environment: "sandbox" | "managed" | "own";
  isRemote: boolean;
  /** What to say after the reason that a package has no wheel. */
  advice: string;
  /** Stops the run's clock until the result is disposed of. */
  pauseClock?(): Disposable;
  signal: AbortSignal;
}

/** Answers the requests of `talaria/packages.py`, and of the files that it then reads. */
export function pythonReader(packages: PythonPackages, options: ReaderOptions): PackageReader {
  const { needs, environment, isRemote, advice, pauseClock, signal } = options;
  const { archives, sites, wheels: { store } } = packages;
  const installs = new Map<string, Promise<Installed>>();
  let endPause: (() => void) | undefined;
  let unpackingMsLeft = MAX_UNPACKING_MS;
  let wheelFile: { hash: string; bytes?: Uint8Array } | undefined;

  async function provide(asked: z.output<typeof importRequest>): Promise<object> {
    const { module, loaded, command } = asked;
    const forPip = command === undefined ? undefined : requirementsOfCommand(command);
    if (command !== undefined && !(forPip && areNamed(forPip))) return { wheels: [] };

    const interpreter = environment === "sandbox" ? undefined : nativeInterpreter.parse(asked.interpreter);
    const planned = environment === "own" ? needs.named : needs.all;
    const entries = [...new Set([...planned, ...module ? needs.entriesFor(module).keys() : []])];

    // A script may try many imports. The network is asked once for each list.
    const { wheels, failures } = await installs.getOrInsertComputed(
      entries.join("\n"),
      () => packages.install(entries, { interpreter, isRemote, loaded, signal }),
    );

    for (const entry of entries) if (!failures.has(packageNameOf(entry))) needs.installed.add(entry);

    const folderOf = (hash: string) => interpreter && !isRemote ? sites.find(hash, interpreter) : undefined;
    return {
      wheels: wheels.map(({ hash }) => ({ hash, folder: folderOf(hash) })),
      ...forPip ? { pip: pipOutcome(forPip, failures) } : { note: noteOn(module, failures) },
    };
  }

  function areNamed(requirements: string[]): boolean {
    const names = needs.named.map(packageNameOf);
    return names.length > 0 && requirements.every((entry) => names.includes(packageNameOf(entry)));
  }

  /** An exit status, stdout and stderr. */
  function pipOutcome(requirements: string[], failures: Installed["failures"]): [number, string, string] {
    const failure = explainFailures(requirements, failures, advice);
    return failure ? [1, "", `${failure}\n`] : [0, "", ""];
  }

  function noteOn(module: string | null, failures: Installed["failures"]): string | undefined {
    if (module === null) return explainFailures(needs.named, failures) || undefined;

    const own = explainFailures(needs.entriesFor(module).keys(), failures, advice);
    if (own) return own;

    const name = wellKnownPackageOf(module);
    const hint = name
      ? `To install it, name ${JSON.stringify(name)} in the packages argument. The user is asked once.`
      : "If it is a published package, give its name on the index in the packages argument. The user is asked once.";
    return [hint, explainFailures(needs.all, failures)].filter(Boolean).join("\n");
  }

  /** For a Python that unpacks wheels itself. */
  async function readWheel(hash: string, start: number): Promise<Uint8Array> {
    if (wheelFile?.hash !== hash) wheelFile = { hash, bytes: await store.read(hash) };
    if (!wheelFile.bytes) throw new Error("A wheel in Talaria's cache is damaged. Run the script again.");
    return wheelFile.bytes.subarray(start, start + PART_BYTES);
  }

  /** A script could claim this for ever, so the pauses of one run have a limit in all. */
  function setUnpacking(isUnpacking: boolean): null {
    endPause?.();
    const pause = isUnpacking && environment !== "sandbox" && wheelFile?.bytes && pauseClock?.();
    if (!pause) return null;

    const began = Date.now();
    const timer = setTimeout(() => endPause?.(), unpackingMsLeft);
    Deno.unrefTimer(timer);
    endPause = () => {
      endPause = undefined;
      unpackingMsLeft -= Date.now() - began;
      clearTimeout(timer);
      pause[Symbol.dispose]();
    };
    return null;
  }

  const asJson = (value: unknown) => new TextEncoder().encode(JSON.stringify(value));

  return async (text) => {
    const asked = request.parse(JSON.parse(text));

    if ("read" in asked) return archives.read(asked.read, asked.file, asked.start, asked.length);
    if ("list" in asked) return asJson(archives.list(asked.list));
    if ("unpacking" in asked) return asJson(setUnpacking(asked.unpacking));
    if ("installer" in asked) return await Deno.readFile(INSTALLER_PATH);
    return "wheel" in asked ? await readWheel(asked.wheel, asked.start) : asJson(await provide(asked));
  };
}

/** `advice` follows only a lack of wheels. Any other failure has its own remedy, which is the same on both engines. */
function explainFailures(entries: Iterable<string>, failures: Installed["failures"], advice?: string): string {
  const names = [...new Set(Array.from(entries, packageNameOf))].filter((name) => failures.has(name));
  const reasons = names.map((name) => `${name} could not be installed. ${messageOf(failures.get(name))}`);
  const lacksWheel = names.some((name) => failures.get(name) instanceof NoWheelError);

  return [...reasons, ...lacksWheel && advice ? [advice] : []].join("\n");
}
