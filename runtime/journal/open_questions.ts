import { parseJson, stringifyJson } from "../json.ts";
import type { ApprovalRequest, Decision } from "../policy/asker.ts";
import type { Store } from "../store/store.ts";

/** A request for approval that a run has stopped for. */
export interface Question extends ApprovalRequest {
  /** The id of the call within its run. */
  call: number;
  created_at: string;
}

const OPEN = "FROM approvals INDEXED BY open_approvals JOIN runs ON number = run WHERE decision IS NULL";

/** The questions of runs that wait, and their answers. They outlive the process that asked. */
export class OpenQuestions {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  add(run: number, question: Question): void {
    this.#store.sql("INSERT INTO approvals (id, run, call, question) VALUES (?, ?, ?, ?)")
      .run(question.id, run, question.call, stringifyJson(question));
  }

  /** Oldest first. */
  ofOwner(owner: string): Question[] {
    return this.#questions(`SELECT question ${OPEN} AND owner = ? ORDER BY run`, owner);
  }

  ofRun(run: number): Question[] {
    return this.#questions("SELECT question FROM approvals WHERE run = ? AND decision IS NULL", run);
  }

  /** Open or answered. */
  find(id: string): Question | undefined {
    return this.#questions("SELECT question FROM approvals WHERE id = ?", id)[0];
  }

  /** Says false if the question is no longer open. */
  answer(id: string, decision: Decision): boolean {
    return this.#store.sql("UPDATE approvals SET decision = ? WHERE id = ? AND decision IS NULL").run(decision, id)
      .changes > 0;
  }

  withdraw(run: number): void {
    this.#store.sql("DELETE FROM approvals WHERE run = ? AND decision IS NULL").run(run);
  }

  /** The answer that was given to this very question, if one was. */
  answerTo(run: number, call: number, { reason }: ApprovalRequest): Decision | undefined {
    const select = this.#store.sql(
      "SELECT decision, question FROM approvals WHERE run = ? AND call = ? AND decision IS NOT NULL",
    );
    return select.all(run, call).find(({ question }) => read(question).reason === reason)?.decision as
      | Decision
      | undefined;
  }

  #questions(sql: string, value: string | number): Question[] {
    return this.#store.sql(sql).all(value).map(({ question }) => read(question));
  }
}

function read(json: unknown): Question {
  return parseJson(String(json), { envelope: 1 }) as Question;
}
