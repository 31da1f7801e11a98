import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";

/** A real SMTP server on loopback. `mails` has each mail parsed, with its envelope. `logins` has each attempt's user. */
export async function smtpServer(options = {}) {
  const [mails, logins] = [[], []];

  const server = new SMTPServer({
    disableReverseLookup: true,
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    closeTimeout: 1,
    onAuth({ username, password }, _session, done) {
      logins.push(username);
      done(password === "right-password" ? null : new Error("Invalid username or password"), { user: username });
    },
    async onData(stream, { envelope, secure }, done) {
      const mail = await PostalMime.parse(await buffer(stream));
      mails.push({ ...mail, secure, recipients: envelope.rcptTo.map(({ address }) => address) });
      done();
    },
    ...options,
  });
  server.on("error", () => {});
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

  return {
    mails,
    logins,
    hangUp: () => server.connections.forEach((connection) => connection.close()),
    env: {
      EMAIL_ADDRESS: "agent@example.com",
      EMAIL_PASSWORD: "right-password",
      EMAIL_SMTP_HOST: "127.0.0.1",
      EMAIL_SMTP_PORT: `${server.server.address().port}`,
    },
    [Symbol.asyncDispose]: () => new Promise((resolve) => server.close(resolve)),
  };
}
