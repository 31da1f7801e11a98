import { callKey, openChat, type StoredChat } from "../../runtime/apps/chat/chat.ts";
import { DurableCalls } from "../../runtime/apps/chat/durable_calls.ts";
import type { GatewayDeps } from "../../runtime/apps/chat/gateway_deps.ts";
import { letFinish } from "../../runtime/apps/chat/let_finish.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import type { Inbox, Letter } from "./inbox.ts";

/** The platform shows "typing" for five seconds at a time. */
const TYPING_MS = 4500;

/** One account's chat. Its messages are answered in order, and each stays in the inbox until its answer is sent. */
export class Conversation implements AsyncDisposable {
  readonly #account: string;
  readonly #deps: GatewayDeps;
  readonly #inbox: Inbox;
  readonly #isWaiting: () => boolean;
  readonly #closing: AbortSignal;
  #chat?: StoredChat;
  #work?: { done: Promise<void>; stop: AbortController };

  constructor(account: string, deps: GatewayDeps, inbox: Inbox, isWaiting: () => boolean, closing: AbortSignal) {
    this.#account = account;
    this.#deps = deps;
    this.#inbox = inbox;
    this.#isWaiting = isWaiting;
    this.#closing = closing;
  }

  /** Sets to work on what is in the inbox, unless it is at work already. */
  wake(): void {
    const stop = new AbortController();
    this.#work ??= { stop, done: Promise.resolve().then(() => this.#answerAll(stop.signal)) };
  }

  /** Gives up the turn under way, with its script and its questions, and the messages that wait behind it. */
  async stop(): Promise<void> {
    await this.#pause();
    await this.#inbox.clear(this.#account);

    // By the store, as an earlier server may have begun the turn, and this one never have opened the chat.
    const { kernel, agent, chats } = this.#deps;
    const chat = this.#inbox.chatOf(this.#account);
    if (chat === undefined) return;

    const { messages } = chats.load(chat, this.#account);
    await new DurableCalls(kernel, agent, this.#account).abandon(callKey(chat, messages));
  }

  async startAfresh(): Promise<void> {
    await this.stop();
    await this[Symbol.asyncDispose]();
    await this.#inbox.leaveChat(this.#account);
  }

  /** What is under way stays in the store, for the next server to go on with. */
  async [Symbol.asyncDispose](): Promise<void> {
    await (this.#closing.aborted ? this.#work?.done : this.#pause());
    await using _chat = this.#chat;
    this.#chat = undefined;
  }

  async #pause(): Promise<void> {
    this.#work?.stop.abort();
    await this.#work?.done;
  }

  async #answerAll(stopped: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([stopped, this.#closing]);

    try {
      for (let letter; !signal.aborted && (letter = this.#inbox.next(this.#account));) {
        const answer = await this.#answer(letter, signal).catch((error) => `That failed. ${messageOf(error)}`);
        if (answer === undefined || signal.aborted || !this.#deps.pairings.has(this.#account)) return;

        await letFinish(this.#closing, (cutOff) => this.#reply(answer, AbortSignal.any([stopped, cutOff])));
        await this.#inbox.finish(letter);
      }
    } catch (error) {
      if (!signal.aborted) this.#warn(error);
    } finally {
      this.#work = undefined;
    }
  }

  /** Gives `undefined` if the turn was interrupted. */
  async #answer(letter: Letter, signal: AbortSignal): Promise<string | undefined> {
    const chat = this.#chat ??= await this.#open();
    if (signal.aborted) return undefined;

    const hasBegun = letter.chat === chat.id && chat.messages.length > letter.position!;
    if (!hasBegun) await this.#inbox.begin(letter, this.#account, chat.id, chat.nextPosition);

    using _typing = this.#showTyping(signal);
    const { exit_reason, answer, error } = await (hasBegun ? chat.goOn(signal) : chat.send(letter.text, { signal }));

    if (exit_reason === "interrupted") return undefined;
    return [answer, error && `That did not finish. ${error}`].filter(Boolean).join("\n\n");
  }

  #open(): Promise<StoredChat> {
    const { kernel, agent, chats, openModel, machineFor, agentConfig: config, principalOf } = this.#deps;
    const durable = new DurableCalls(kernel, agent, this.#account);
    const principal = principalOf(this.#account);

    // A chat here never ends by itself, so it follows the config's model.
    return openChat({ agent, chats, openModel, machineFor, config, principal, onPrompt: durable.ask, durable }, {
      resume: this.#inbox.chatOf(this.#account),
      model: openModel().name,
      source: this.#account.split(":")[0],
    });
  }

  async #reply(text: string, signal: AbortSignal): Promise<void> {
    const { platform, kernel: { secrets } } = this.#deps;

    await platform.insist(this.#account, secrets.mask(text), signal).catch((error) => {
      signal.throwIfAborted();
      this.#warn(error);
    });
  }

  #showTyping(signal: AbortSignal): Disposable {
    const show = () => this.#isWaiting() || this.#deps.platform.showTyping(this.#account, signal).catch(() => {});
    const timer = setInterval(show, TYPING_MS);

    show();
    return { [Symbol.dispose]: () => clearInterval(timer) };
  }

  #warn(error: unknown): void {
    const { notify, kernel: { secrets } } = this.#deps;
    notify({ level: "warning", message: secrets.mask(`${this.#account} got no answer. ${messageOf(error)}`) });
  }
}
