import { parseJson, stringifyJson } from "../lib/json.ts";
import type { Answer, UserPrompt } from "../tool/prompt.ts";
import type { Store } from "./store/store.ts";

/** A prompt that a run is waiting on. */
export interface Question extends UserPrompt {
  /** The id of the call within its run. */
  call: number;
  created_at: string;
}

/** A call that the run's caller is to make. */
export interface ToolCall {
  id: string;
  name: string;
  input: Record<string, unknown>;
}

/** A call whose answer comes from outside. */
export interface Wait {
  id: string;
  /** A prompt is a request for approval, or a question. */
  kind: "prompt" | "tool_call";
  call: number;
  /** A `Question` or a `ToolCall`, as JSON. */
  request: string;
}

/** Answers as JSON, by the id of their wait. */
export type Answers = ReadonlyMap<string, string>;

/** Takes the place of the answer to a tool call that its script no longer wants. */
const CANCELLED = "cancelled";

const OPEN_PROMPTS =
  "FROM waits INDEXED BY open_prompts JOIN runs ON number = run WHERE waits.kind = 'prompt' AND answer IS NULL";

/** What runs are waiting for, and the answers. Both outlive the process that asked. Write inside a transaction. */
export class Waits {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Adds a wait, or opens an earlier one again. */
  open(run: number, { id, kind, call, request }: Wait): void {
    this.#store.sql(`
      INSERT INTO waits (id, kind, run, call, request) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET answer = NULL WHERE answer = '${CANCELLED}'`).run(id, kind, run, call, request);
  }

  /** Records all of the answers or, if one of their waits is not open, none. Returns which it did. */
  answer(answers: Answers): boolean {
    const isOpen = this.#store.sql("SELECT 1 FROM waits WHERE id = ? AND answer IS NULL");
    if (!answers.keys().every((id) => isOpen.get(id))) return false;

    for (const [id, answer] of answers) this.setAnswer(id, answer);
    return true;
  }

  setAnswer(id: string, answer: string): void {
    this.#store.sql("UPDATE waits SET answer = ? WHERE id = ?").run(answer, id);
  }

  /** A prompt is removed. A tool call is kept, so that a late result is recognised and a resume uses the same id. */
  cancel({ id, kind }: Wait): void {
    const change = kind === "prompt" ? "DELETE FROM waits" : `UPDATE waits SET answer = '${CANCELLED}'`;
    this.#store.sql(`${change} WHERE id = ? AND answer IS NULL`).run(id);
  }

  withdrawPrompts(run: number): void {
    this.#store.sql("DELETE FROM waits WHERE run = ? AND kind = 'prompt' AND answer IS NULL").run(run);
  }

  /** Frees the space of a finished run's tool calls. Its entries have their arguments and results. */
  clearToolCalls(run: number): void {
    this.#store.sql(`
      UPDATE waits SET request = '', answer = iif(answer IS NULL OR answer = '${CANCELLED}', '${CANCELLED}', '')
      WHERE run = ? AND kind = 'tool_call'`).run(run);
  }

  /** The ids of the run's calls that are waiting. */
  openCallsOf(run: number): number[] {
    return this.#store.sql("SELECT call FROM waits WHERE run = ? AND answer IS NULL").all(run)
      .map(({ call }) => Number(call));
  }

  answerOf(id: string): string | undefined {
    return asAnswer(this.#store.sql("SELECT answer FROM waits WHERE id = ?").get(id)?.answer);
  }

  /** Oldest first. */
  promptsOfOwner(owner: string): Question[] {
    return this.#requests(`SELECT request ${OPEN_PROMPTS} AND runs.owner = ? ORDER BY run`, owner);
  }

  /** Oldest first. */
  promptsOfEveryOwner(): (Question & { owner: string })[] {
    return this.#store.sql(`SELECT request, runs.owner ${OPEN_PROMPTS} ORDER BY run`).all()
      .map(({ request, owner }) => ({ ...this.#read<Question>(request), owner: String(owner) }));
  }

  promptsOf(run: number): Question[] {
    return this.#requests(`SELECT request ${OPEN_PROMPTS} AND run = ?`, run);
  }

  /** Finds a run's prompt, whether or not it has been answered. */
  findPrompt(id: string): Question | undefined {
    const select = "SELECT request FROM waits WHERE id = ? AND kind = 'prompt' AND run IS NOT NULL";
    return this.#requests<Question>(select, id)[0];
  }

  /** The earlier answer to an identical prompt for the same call, if there is one. */
  answerToPrompt(run: number, call: number, { reason, question }: UserPrompt): Answer | undefined {
    const answered = this.#ofCall(run, call, "prompt").find(({ request, answer }) => {
      const asked = this.#read<Question>(request);
      return answer !== null && asked.reason === reason && asked.question === question;
    });
    return answered && JSON.parse(String(answered.answer));
  }

  /** The calls that have no result yet, in the order in which the script made them. */
  toolCallsOf(run: number): ToolCall[] {
    return this.#requests(
      "SELECT request FROM waits WHERE run = ? AND kind = 'tool_call' AND answer IS NULL ORDER BY call",
      run,
    );
  }

  /** Returns `undefined` if the run has no such call. */
  stateOfToolCall(run: number, id: string): "open" | "answered" | "cancelled" | undefined {
    const { state } = this.#store.sql(`
      SELECT CASE WHEN answer IS NULL THEN 'open' WHEN answer = '${CANCELLED}' THEN 'cancelled' ELSE 'answered' END AS state
      FROM waits WHERE id = ? AND run = ? AND kind = 'tool_call'`).get(id, run) ?? {};
    return state as "open" | "answered" | "cancelled" | undefined;
  }

  /** The id under which a call was handed out, if its script no longer wants it. */
  cancelledToolCall(run: number, call: number): string | undefined {
    return this.#ofCall(run, call, "tool_call").find(({ answer }) => answer === CANCELLED)?.id as string | undefined;
  }

  /** The id under which an earlier attempt handed out the same call, and the answer if there is one. */
  earlierToolCall(run: number, call: number, requestFor: (id: string) => string) {
    const earlier = this.#ofCall(run, call, "tool_call").find(({ id, request }) => request === requestFor(String(id)));
    return earlier && { id: String(earlier.id), answer: asAnswer(earlier.answer) };
  }

  #ofCall(run: number, call: number, kind: Wait["kind"]): Record<string, unknown>[] {
    return this.#store.sql("SELECT id, request, answer FROM waits WHERE run = ? AND call = ? AND kind = ?")
      .all(run, call, kind);
  }

  #requests<Request>(sql: string, value: string | number): Request[] {
    return this.#store.sql(sql).all(value).map(({ request }) => this.#read(request));
  }

  #read<Request>(json: unknown): Request {
    return this.#store.decode(json, (text) => parseJson(text, { envelope: 1 }));
  }
}

export function answerToPrompt(id: string, answer: Answer): Answers {
  return new Map([[id, stringifyJson(answer)]]);
}

function asAnswer(stored: unknown): string | undefined {
  return typeof stored === "string" && stored !== CANCELLED ? stored : undefined;
}
