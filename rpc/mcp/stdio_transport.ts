import { PassThrough, type Readable, type Writable } from "node:stream";
import { parseJSONRPCMessage } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { unlessThrown } from "../../runtime/lib/errors.ts";
import { parseJson } from "../../runtime/lib/json.ts";
import { MAX_FRAME_BYTES, MIB } from "../../runtime/lib/limits.ts";

/** The SDK's transport reads with `JSON.parse`, which rounds large integers. This one leaves only the writing to it. */
export class ExactStdioTransport extends StdioServerTransport {
  readonly #input: Readable;
  #unfinishedLine = "";

  constructor(input: Readable, output: Writable) {
    super(new PassThrough(), output);
    this.#input = input;
  }

  override async start(): Promise<void> {
    await super.start();
    this.#input.setEncoding("utf8").on("data", this.#receive).on("error", this.#report);
  }

  override close(): Promise<void> {
    this.#input.off("data", this.#receive).off("error", this.#report).pause();
    return super.close();
  }

  readonly #report = (error: Error): void => this.onerror?.(error);

  readonly #receive = (chunk: string): void => {
    const lines = chunk.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop()!;

    for (const line of lines) {
      try {
        // A message that is nested too deeply still gets an answer, which names that limit.
        const message = unlessThrown(() => parseJson(line, { envelope: 4 })) ?? JSON.parse(line);
        this.onmessage?.(parseJSONRPCMessage(message));
      } catch (error) {
        if (!(error instanceof SyntaxError)) this.#report(error as Error);
      }
    }

    if (this.#unfinishedLine.length > MAX_FRAME_BYTES) {
      this.#report(new Error(`A message is larger than ${MAX_FRAME_BYTES / MIB} MiB.`));
      this.close().catch(() => {});
    }
  };
}
