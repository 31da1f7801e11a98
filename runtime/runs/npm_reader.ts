import type { NpmImports, NpmOptions, NpmState } from "../sandbox/npm/npm_imports.ts";
import { npmPackageName } from "../sandbox/npm/well_known.ts";
import type { PackageReader } from "../sandbox/run_channel.ts";
import type { Run } from "./run.ts";
import type { Script } from "./script.ts";
import type { SessionState } from "./sessions.ts";

/** Serves a JavaScript run's npm packages. Nothing is loaded until it imports one, and the bundler only to install one. */
export function npmReader(options: NpmOptions, run: Run, script: Script, session?: SessionState): PackageReader {
  const state: NpmState = session?.npm ?? { entries: [], imported: new Map(), releases: new Map() };
  if (session) session.npm = state;
  if (script.packages) addEntries(state, script.packages, run);

  let imports: NpmImports | undefined;
  return async (request) => {
    imports ??= new (await import("../sandbox/npm/npm_imports.ts")).NpmImports(options, state, run.signal);
    return await imports.read(request);
  };
}

/** An entry replaces those of a session's earlier runs, unless the session has imported that package already. */
function addEntries(state: NpmState, entries: string[], run: Run): void {
  const added = entries.filter((entry) => {
    const name = npmPackageName(entry);
    const version = state.imported.get(name);

    if (version && entry !== name && !state.entries.includes(entry)) {
      run.host.printNote(
        `This session keeps ${name} ${version}, which it has imported. For another version, set reset.`,
      );
    }
    return !version;
  });

  const names = added.map(npmPackageName);
  state.entries = [...state.entries.filter((entry) => !names.includes(npmPackageName(entry))), ...added];
}
