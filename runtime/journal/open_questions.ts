import { parseJson, stringifyJson } from "../lib/json.ts";
import type { Answer, UserPrompt } from "../tool/prompt.ts";
import type { Store } from "./store/store.ts";

/** A prompt that a run is waiting on. */
export interface Question extends UserPrompt {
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

  /** Oldest first. */
  ofEveryOwner(): (Question & { owner: string })[] {
    return this.#store.sql(`SELECT question, owner ${OPEN} ORDER BY run`).all()
      .map(({ question, owner }) => ({ ...this.#read(question), owner: String(owner) }));
  }

  ofRun(run: number): Question[] {
    return this.#questions("SELECT question FROM approvals WHERE run = ? AND decision IS NULL", run);
  }

  /** Finds answered questions too. */
  find(id: string): Question | undefined {
    return this.#questions("SELECT question FROM approvals WHERE id = ?", id)[0];
  }

  /** Returns false if the question is no longer open. */
  answer(id: string, answer: Answer): boolean {
    const update = this.#store.sql("UPDATE approvals SET decision = ? WHERE id = ? AND decision IS NULL");
    return update.run(JSON.stringify(answer), id).changes > 0;
  }

  withdraw(run: number): void {
    this.#store.sql("DELETE FROM approvals WHERE run = ? AND decision IS NULL").run(run);
  }

  /** The earlier answer to an identical prompt for the same call, if there is one. */
  answerTo(run: number, call: number, { reason, question }: UserPrompt): Answer | undefined {
    const select = this.#store.sql(
      "SELECT decision, question FROM approvals WHERE run = ? AND call = ? AND decision IS NOT NULL",
    );

    const answered = select.all(run, call).find((row) => {
      const asked = this.#read(row.question);
      return asked.reason === reason && asked.question === question;
    });
    return answered && JSON.parse(String(answered.decision));
  }

  #questions(sql: string, value: string | number): Question[] {
    return this.#store.sql(sql).all(value).map(({ question }) => this.#read(question));
  }

  #read(json: unknown): Question {
    return this.#store.decode(json, (text) => parseJson(text, { envelope: 1 }));
  }
}
