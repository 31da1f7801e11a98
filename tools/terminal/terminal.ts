import type { TerminalConfig } from "../../backends/machine/config.ts";
import type { TerminalBackend } from "../../backends/machine/shell/terminal_backend.ts";
import { unescapeBytes } from "../../runtime/lib/escaped_bytes.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { Report } from "./parse_report.ts";
import { type Outcome, runCommand } from "./run_command.ts";
import { CarriedState, type Changes, fallbackOf, type Start, type Turn } from "./shell_state.ts";
import type { Transcript } from "./tmux/transcript.ts";
import { variablesAtStake } from "./variables_at_stake.ts";

/** Raw output is data for a program, which has no use for a part of it. */
const MAX_RAW_BYTES = 16 * MIB;

export interface Call {
  cmd: string;
  stdin?: string;
  timeout?: number;
  workdir?: string;
  raw?: boolean;
  pty?: boolean;
}

type Variables = Report["exported"];

/** Makes separate shells feel like one: each starts with the folder and the variables that the last one left. */
export class Terminal {
  readonly #backend: TerminalBackend;
  readonly #config: TerminalConfig;

  /** The variables that a new shell has on this backend. The first one tells us. */
  #base: Variables | undefined;

  constructor(backend: TerminalBackend, config: TerminalConfig) {
    this.#backend = backend;
    this.#config = config;
  }

  async run(
    call: Call,
    start: Start,
    context: ToolContext,
    transcript?: Transcript,
  ): Promise<Outcome["result"]> {
    const [{ turn, folder }, { signal, scope }] = [start, context];
    const pinned = call.workdir !== undefined;
    const atStake = variablesAtStake(call.cmd);
    const pty = call.pty ?? this.#hasPtyByDefault(call, scope);
    const backend = pty ? (await import("./pty/pty_shell.ts")).onPty(this.#backend) : this.#backend;

    const { result, base, final } = await runCommand(backend, {
      text: call.cmd,
      stdin: inputOf(call),
      folder,
      fallback: fallbackOf(start, call.workdir, context),
      variables: turn.env,
      reportBase: pty || this.#base === undefined,
      atStake,
      pty,
    }, {
      signal,
      scope,
      timeoutSeconds: call.timeout ?? this.#config.timeout,
      maxOutputBytes: call.raw ? MAX_RAW_BYTES : this.#config.max_output_bytes,
      raw: call.raw,
      transcript,
    });

    // A terminal brings variables of its own, which are not for other shells.
    const initial = pty ? base?.exported : this.#base ??= base?.exported;

    const env = initial && final ? changedVariables(initial, turn, final.exported, atStake) : new Map();
    if (pinned) env.delete("OLDPWD");

    const cwd = final?.cwd ?? folder;
    const moved = !pinned && cwd !== (turn.cwd ?? scope.machine.workspace);
    const changes: Changes = { cwd: moved ? cwd : undefined, env };
    const secrets = this.#backend.passthrough.flatMap((name) => initial?.get(name) || []);

    CarriedState.of(scope).merge(turn, changes, secrets);
    return result;
  }

  /** A terminal would change the bytes of `stdin` and of `raw`. */
  #hasPtyByDefault({ stdin, raw }: Call, { machine }: Scope): boolean {
    return machine.backend === "ssh" && this.#config.ssh.request_pty && stdin === undefined && !raw;
  }
}

function inputOf({ stdin, raw }: Call): Uint8Array | undefined {
  if (stdin === undefined) return undefined;
  return raw ? unescapeBytes(stdin) : new TextEncoder().encode(stdin);
}

function changedVariables(base: Variables, turn: Turn, after: Variables, atStake?: readonly string[]): Changes["env"] {
  const before = new Map<string, string | null>([...base, ...Object.entries(turn.env)]);
  const changed = new Map<string, string | null | undefined>();

  for (const name of atStake ?? new Set([...before.keys(), ...after.keys()])) {
    const value = after.get(name) ?? null;
    if (value === (before.get(name) ?? null)) continue;

    changed.set(name, value === (base.get(name) ?? null) ? undefined : value);
  }
  return changed;
}
