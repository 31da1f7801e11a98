import assert from "node:assert/strict";
import { emailMessenger } from "../../../backends/messaging/email.ts";
import { smtpServer } from "../../support/smtp.ts";
import { BINARY } from "./messenger_contract.ts";

/** Leads to the test's own server, but is not an address of loopback. */
const NOT_LOOPBACK = { EMAIL_SMTP_HOST: "0.0.0.0" };

function send(env, letter = {}, signal = new AbortController().signal) {
  return emailMessenger(env).send(
    { chat: "reader@example.com" },
    { text: "Hello", attachments: [], ...letter },
    signal,
  );
}

const refusing = (responseCode) => (_subject, _session, done) => done(Object.assign(new Error("No"), { responseCode }));

Deno.test("a mail arrives with its Unicode, its lone dot and its files intact", async () => {
  await using server = await smtpServer();
  const text = `你好 👋\n.\n..two\nBcc: other@example.com\n<b>&amp;</b> =41 \n${"long ".repeat(400)}end\n`;
  const attachments = [
    { name: '报告 "1".bin', bytes: BINARY },
    { name: "lines.txt", bytes: new TextEncoder().encode("a\nb\r\n.\n") },
  ];

  const receipt = await send(server.env, { text, attachments, subject: "周报 ✓" });

  const [mail] = server.mails;
  assert.deepEqual(receipt, { chat_id: "reader@example.com", message_ids: [mail.messageId] });
  assert.deepEqual([mail.from.address, mail.recipients], ["agent@example.com", ["reader@example.com"]]);
  assert.deepEqual([mail.subject, mail.text.trimEnd(), mail.html], ["周报 ✓", text.trimEnd(), undefined]);
  assert.deepEqual(
    mail.attachments.map(({ filename, content }) => ({ name: filename, bytes: new Uint8Array(content) })),
    attachments,
  );
});

Deno.test("nothing in a subject, a file's name or the text becomes a header or a command", async () => {
  await using server = await smtpServer();
  const header = "\r\nBcc: other@example.com";

  await send(server.env, { subject: `Hi${header}`, attachments: [{ name: `a${header}`, bytes: BINARY }] });
  await send(server.env, { text: "\nFirst line\r\n.\r\nQUIT\r\n" });

  assert.deepEqual(server.mails.map(({ subject, bcc, recipients }) => [subject, bcc, recipients]), [
    ["Hi Bcc: other@example.com", undefined, ["reader@example.com"]],
    ["First line", undefined, ["reader@example.com"]],
  ]);
  assert.match(server.mails[1].text, /\n\.\nQUIT/);
});

Deno.test("a password leaves the machine only over TLS with a valid certificate", async () => {
  await using plain = await smtpServer();
  await using selfSigned = await smtpServer({ disabledCommands: [], allowInsecureAuth: false });

  for (const server of [plain, selfSigned]) {
    await assert.rejects(send({ ...server.env, ...NOT_LOOPBACK }), { code: "unavailable", message: /only over TLS/ });
    assert.deepEqual([server.logins, server.mails], [[], []]);
  }

  await send({ ...selfSigned.env, EMAIL_SMTP_HOST: "localhost" });
  assert.equal(selfSigned.mails[0].secure, true);
});

Deno.test("a relay needs no password", async () => {
  await using server = await smtpServer({ authOptional: true });
  await send({ ...server.env, EMAIL_PASSWORD: "" });

  assert.deepEqual([server.logins, server.mails.length], [[], 1]);
});

Deno.test("a mail server's errors have their own codes", async () => {
  const large = (size) => ({ attachments: [{ name: "a.bin", bytes: new Uint8Array(size) }] });
  const cases = [
    [{}, { EMAIL_PASSWORD: "mistaken" }, {}, "unavailable"],
    [{ onRcptTo: refusing(550) }, {}, {}, "not_found"],
    [{ onMailFrom: refusing(451) }, {}, {}, "limit_exceeded"],
    [{ size: 1000 }, {}, large(2000), "limit_exceeded"],
    [{}, {}, large(25 * 2 ** 20 + 1), "limit_exceeded"],
  ];

  await Promise.all(cases.map(async ([options, env, letter, code]) => {
    await using server = await smtpServer(options);

    await assert.rejects(send({ ...server.env, ...env }, letter), { code });
    assert.deepEqual(server.mails, []);
  }));
});

Deno.test("a mail whose answer is lost is not sent again, and a wait for one can be cancelled", async () => {
  let [taken, afterData] = [0, undefined];
  await using server = await smtpServer({ onData: (stream) => stream.resume().on("end", () => afterData(++taken)) });

  afterData = server.hangUp;
  await assert.rejects(send(server.env), { code: "outcome_unknown" });
  assert.equal(taken, 1);

  const stop = new AbortController();
  afterData = () => stop.abort(new Error("Stopped"));
  await assert.rejects(send(server.env, {}, stop.signal), { message: "Stopped" });
});
