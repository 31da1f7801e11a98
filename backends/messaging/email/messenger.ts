import { Buffer } from "node:buffer";
import MailComposer from "nodemailer/lib/mail-composer";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { Letter, Messenger } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { splitMessage } from "../split_message.ts";
import { SmtpServer } from "./smtp_server.ts";

/** What the large providers take. A server that announces less is believed. */
const MAX_FILE_BYTES = 25 * MIB;
const MAX_SUBJECT_CHARS = 78;

/** Servers limit the sender, whoever the mail is for, so all mail waits in one line. */
const OUTBOX = "outbox";

export function emailMessenger(env: Environment): Messenger {
  const server = new SmtpServer(env);
  const courier = new SendQueue([{ count: 30, seconds: 60 }]);

  return {
    async send({ chat: to = "" }, letter, signal) {
      const size = letter.attachments.reduce((sum, { bytes }) => sum + bytes.length, 0);
      if (size > MAX_FILE_BYTES) {
        const limit = `A mail takes ${MAX_FILE_BYTES / MIB} MiB of files`;
        throw new ToolError("limit_exceeded", `${limit}, and these have ${size} bytes. Nothing was sent.`);
      }

      const mail = new MailComposer({
        from: env.EMAIL_ADDRESS,
        to: { name: "", address: to },
        subject: subjectOf(letter),
        text: letter.text,
        // Any other encoding would change the line ends of a text file.
        attachments: letter.attachments.map(({ name, bytes }) => (
          { filename: name, content: Buffer.from(bytes), contentTransferEncoding: "base64" }
        )),
      }).compile();

      const { from, to: [recipient = to] } = mail.getEnvelope();
      if (!from) throw new ToolError("unavailable", "EMAIL_ADDRESS is not an address. Set it to the sender's.");

      const submit = async () => {
        await server.submit({ from, to: recipient }, await mail.build(), signal);
        return mail.messageId();
      };
      return { chat_id: to, message_ids: await courier.deliver(OUTBOX, [submit], signal) };
    },
  };
}

/** One line. With none given, it is how the text starts, or else the first file's name. */
function subjectOf({ subject, text, attachments }: Letter): string {
  const [firstLine = ""] = text.trim().split("\n", 1);
  const chosen = subject?.trim() || splitMessage(firstLine, MAX_SUBJECT_CHARS)[0] || attachments[0]?.name || "";

  return chosen.replace(/[\p{Cc}\u2028\u2029]+/gu, " ").trim();
}
