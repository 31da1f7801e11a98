import type { GatewayDeps } from "../../runtime/apps/chat/gateway_deps.ts";
import { letFinish } from "../../runtime/apps/chat/let_finish.ts";
import type { Pairing } from "../../runtime/apps/chat/pairings.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import type { Answer } from "../../runtime/tool/prompt.ts";
import { buttonsOf, readPress, requestText } from "./request_text.ts";
import { type Request, Requests } from "./requests.ts";

/** How long an account that could not be reached is left alone. */
const REST_MS = 15_000;

const CLOSED = "That is no longer open.";

/** Shows each request to those who may answer it, once, and takes their answers. */
export class ApprovalDesk {
  readonly #deps: GatewayDeps;
  readonly #requests: Requests;
  readonly #restsUntil = new Map<string, number>();

  constructor(deps: GatewayDeps) {
    this.#deps = deps;
    this.#requests = new Requests(deps.kernel, deps.principalFor);
  }

  isWaitedOnBy(account: string): boolean {
    return this.#requests.open().some(({ owner }) => owner === account);
  }

  /** Sends what is new, and takes the buttons off what is over. */
  async refresh(closing: AbortSignal): Promise<void> {
    const { kernel: { store }, pairings, platform } = this.#deps;
    const open = this.#requests.open();
    const paired = pairings.list();

    for (const { request, account, message, text, outcome } of store.sql("SELECT * FROM notices").all()) {
      if (open.some(({ id }) => id === request)) continue;

      const concluded = `${text}\n\n${outcome ?? CLOSED}`;
      await letFinish(closing, (cutOff) => platform.conclude(`${account}`, `${message}`, concluded, cutOff))
        .catch(() => closing.throwIfAborted());
      const remove = store.sql("DELETE FROM notices WHERE request = ? AND account = ?");
      await store.write(() => remove.run(request!, account!));
    }

    for (const request of open) {
      for (const pairing of paired) await this.#show(request, pairing, paired, closing);
    }
  }

  /** Takes the press of a button, and says what came of it. */
  async press(data: string, presser: Pairing): Promise<string> {
    const pressed = readPress(data, this.#requests.open());
    if (!pressed) return CLOSED;
    if (!mayAnswer(presser, pressed.request)) return "This account may not answer that.";

    return await this.#answer(pressed.request, pressed.answer, presser).catch(messageOf);
  }

  /** Takes a message as the answer to the question that its sender was asked, if there is one. */
  async takeAsAnswer(text: string, sender: Pairing): Promise<boolean> {
    const asked = this.#requests.open().find((request) => request.question !== undefined && mayAnswer(sender, request));
    return asked !== undefined && await this.#answer(asked, { text }, sender).then(() => true, () => false);
  }

  async #answer(request: Request, answer: Answer, { name }: Pairing): Promise<string> {
    await this.#requests.answer(request, answer);

    const decision = answer === "deny" ? "❌ Denied" : "✅ Approved";
    const outcome = `${typeof answer === "string" ? decision : "Answered"} by ${name}.`;
    const { store } = this.#deps.kernel;
    await store.write(() => store.sql("UPDATE notices SET outcome = ? WHERE request = ?").run(outcome, request.id));
    return outcome;
  }

  /** An owner who may not approve is told what the wait is for. */
  async #show(request: Request, to: Pairing, paired: Pairing[], closing: AbortSignal): Promise<void> {
    const { kernel: { store, secrets }, platform, notify } = this.#deps;
    const { account } = to;

    const isConcerned = mayAnswer(to, request) || request.owner === account;
    const isShown = store.sql("SELECT 1 FROM notices WHERE request = ? AND account = ?").get(request.id, account);
    if (!isConcerned || isShown || Date.now() < (this.#restsUntil.get(account) ?? 0)) return;

    const owner = paired.find(({ account }) => account === request.owner);
    const { text, whole } = requestText(request, owner ? `${owner.name} (${owner.account})` : request.owner);

    try {
      const message = await letFinish(closing, async (cutOff) => {
        if (whole) await platform.sendFile(account, `${request.tool}.txt`, whole, cutOff);
        return await platform.offer(account, text, mayAnswer(to, request) ? buttonsOf(request) : [], cutOff);
      });
      const insert = store.sql("INSERT INTO notices VALUES (?, ?, ?, ?, NULL)");
      await store.write(() => insert.run(request.id, account, message, text));
    } catch (error) {
      closing.throwIfAborted();
      if (!this.#restsUntil.has(account)) {
        notify({ level: "warning", message: secrets.mask(`${account} was not asked. ${messageOf(error)}`) });
      }
      this.#restsUntil.set(account, Date.now() + REST_MS);
    }
  }
}

/** A question in words is for whoever set the work going. */
function mayAnswer({ account, approves }: Pairing, { owner, question }: Request): boolean {
  return question === undefined ? approves : account === owner;
}
