import { type Button, type GatewayDeps, letFinish } from "../../runtime/apps/chat/chat_platform.ts";
import type { Pairing } from "../../runtime/apps/chat/pairings.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import { clip, visible } from "../../runtime/lib/text.ts";
import type { Answer } from "../../runtime/tool/prompt.ts";
import { type OpenPrompt, OpenPrompts } from "./open_prompts.ts";

/** How long to wait before retrying an account that could not be reached. */
const RETRY_AFTER_MS = 15_000;

/** Leaves room in one message for the line that is added once the prompt has been answered. */
const MAX_CHARS = 3500;
const MAX_LABEL_CHARS = 60;

const CLOSED = "That is no longer open.";

/** Sends each open prompt once to the accounts that may answer it, and records their answers. */
export class PromptMessages {
  readonly #deps: GatewayDeps;
  readonly #openPrompts: OpenPrompts;
  readonly #retryAt = new Map<string, number>();

  constructor(deps: GatewayDeps) {
    this.#deps = deps;
    this.#openPrompts = new OpenPrompts(deps.kernel, deps.principalFor);
  }

  hasOpenPrompt(account: string): boolean {
    return this.#openPrompts.open().some(({ owner }) => owner === account);
  }

  /** Sends new prompts, and removes the buttons from messages whose prompts have closed. */
  async refresh(closing: AbortSignal): Promise<void> {
    const { kernel: { store }, pairings, platform } = this.#deps;
    const open = this.#openPrompts.open();
    const paired = pairings.list();

    for (const { request, account, message, text, outcome } of store.sql("SELECT * FROM notices").all()) {
      if (open.some(({ id }) => id === request)) continue;

      const concluded = `${text}\n\n${outcome ?? CLOSED}`;
      await letFinish(closing, (cutOff) => platform.closeButtons(`${account}`, `${message}`, concluded, cutOff))
        .catch(() => closing.throwIfAborted());
      const remove = store.sql("DELETE FROM notices WHERE request = ? AND account = ?");
      await store.write(() => remove.run(request!, account!));
    }

    for (const request of open) {
      for (const pairing of paired) await this.#show(request, pairing, paired, closing);
    }
  }

  /** Handles a button press, and returns the text to acknowledge it with. */
  async press(data: string, sender: Pairing): Promise<string> {
    const pressed = readPress(data, this.#openPrompts.open());
    if (!pressed) return CLOSED;
    if (!mayAnswer(sender, pressed.request)) return "This account may not answer that.";

    return await this.#answer(pressed.request, pressed.answer, sender).catch(messageOf);
  }

  /** If the sender has an open question, records the message as its answer and returns true. */
  async takeAsAnswer(text: string, sender: Pairing): Promise<boolean> {
    const asked = this.#openPrompts.open().find((request) =>
      request.question !== undefined && mayAnswer(sender, request)
    );
    return asked !== undefined && await this.#answer(asked, { text }, sender).then(() => true, () => false);
  }

  async #answer(request: OpenPrompt, answer: Answer, { name }: Pairing): Promise<string> {
    await this.#openPrompts.answer(request, answer);

    const decision = answer === "deny" ? "❌ Denied" : "✅ Approved";
    const outcome = `${typeof answer === "string" ? decision : "Answered"} by ${name}.`;
    const { store } = this.#deps.kernel;
    await store.write(() => store.sql("UPDATE notices SET outcome = ? WHERE request = ?").run(outcome, request.id));
    return outcome;
  }

  /** An owner who may not approve still sees the prompt, without buttons, and so knows why the run is waiting. */
  async #show(request: OpenPrompt, to: Pairing, paired: Pairing[], closing: AbortSignal): Promise<void> {
    const { kernel: { store, secrets }, platform, notify } = this.#deps;
    const { account } = to;

    const isRecipient = mayAnswer(to, request) || request.owner === account;
    const isShown = store.sql("SELECT 1 FROM notices WHERE request = ? AND account = ?").get(request.id, account);
    if (!isRecipient || isShown || Date.now() < (this.#retryAt.get(account) ?? 0)) return;

    const owner = paired.find(({ account }) => account === request.owner);
    const { text, whole } = promptText(request, owner ? `${owner.name} (${owner.account})` : request.owner);

    try {
      const message = await letFinish(closing, async (cutOff) => {
        if (whole) await platform.sendFile(account, `${request.tool}.txt`, whole, cutOff);
        return await platform.sendButtons(account, text, mayAnswer(to, request) ? buttonsOf(request) : [], cutOff);
      });
      const insert = store.sql("INSERT INTO notices VALUES (?, ?, ?, ?, NULL)");
      await store.write(() => insert.run(request.id, account, message, text));
    } catch (error) {
      closing.throwIfAborted();
      if (!this.#retryAt.has(account)) {
        notify({ level: "warning", message: secrets.mask(`${account} was not asked. ${messageOf(error)}`) });
      }
      this.#retryAt.set(account, Date.now() + RETRY_AFTER_MS);
    }
  }
}

/** A question is answered by the run's owner, and an approval by any approver. */
function mayAnswer({ account, approves }: Pairing, { owner, question }: OpenPrompt): boolean {
  return question === undefined ? approves : account === owner;
}

/** The text of a prompt. If it does not fit in one message, `whole` is sent with it as a file. */
function promptText(request: OpenPrompt, ownerName: string): { text: string; whole?: string } {
  const { tool, arguments: args, reason, catastrophic, question } = request;

  const fields = Object.entries(isRecord(args) ? args : {}).map(([name, value]) => field(name, value));
  const danger = catastrophic ? ["This could wipe a disk, the root or a home directory."] : [];
  const heading = `${tool} needs approval, for ${visible(ownerName)}.`;
  // Telegram rejects half of a surrogate pair, and a rejected prompt would block the ones behind it.
  const text = (question ?? [heading, ...danger, visible(reason), "", ...fields].join("\n").trim()).toWellFormed();

  if (text.length <= MAX_CHARS) return { text };
  return { text: clip(text, MAX_CHARS, "…\n\nThe file above has all of it."), whole: text };
}

function buttonsOf({ id, question, choices = [] }: OpenPrompt): Button[] {
  if (question === undefined) {
    return [{ label: "✅ Approve", data: `approve:${id}` }, { label: "❌ Deny", data: `deny:${id}` }];
  }
  return choices.map((choice, at) => ({ label: choice.slice(0, MAX_LABEL_CHARS).toWellFormed(), data: `${at}:${id}` }));
}

/** Finds the prompt that a pressed button belongs to, and the answer that the button stands for. */
function readPress(data: string, open: readonly OpenPrompt[]): { request: OpenPrompt; answer: Answer } | undefined {
  const request = open.find((request) => buttonsOf(request).some((button) => button.data === data));
  if (!request) return undefined;

  const [choice] = data.split(":");
  if (request.question !== undefined) return { request, answer: { text: request.choices![Number(choice)]! } };
  return { request, answer: choice === "approve" ? "once" : "deny" };
}

/** Every line of a multi-line value gets a prefix, so that it cannot imitate another field. */
function field(name: string, value: unknown): string {
  const lines = (typeof value === "string" ? value : stringifyJson(value)).split("\n").map(visible);
  return `${visible(name)}:${lines.length === 1 ? ` ${lines[0]}` : lines.map((line) => `\n│ ${line}`).join("")}`;
}
