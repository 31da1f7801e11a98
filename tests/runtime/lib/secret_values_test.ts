import assert from "node:assert/strict";
import { Secrets } from "../../../runtime/lib/secrets.ts";

const RANDOM = "q7Zk2mVx9Lp4Rt8wB1nC6yHd";

/** The ways in which the operator gives Talaria a variable. */
const SOURCES = {
  process: (variables) => new Secrets({ secrets: {}, env: variables, passed: [] }),
  dotenv: (variables) => new Secrets({ secrets: variables, env: variables, passed: [] }),
  passed: (variables) => new Secrets({ secrets: {}, env: variables, passed: Object.keys(variables) }),
};

Deno.test("a variable is masked if its name says that it is a secret", () => {
  const names = `PGPASSWORD MYSQL_PWD GH_PAT SSHPASS REDISCLI_AUTH DB_PW NPM_CONFIG__AUTHTOKEN APIKEY2 clientSecret
    SECRET_KEY_BASE AWS_ACCESS_KEY_ID SLACK_WEBHOOK_URL TF_VAR_db_password`.split(/\s+/);

  for (const secretsOf of Object.values(SOURCES)) {
    for (const name of names) assert.equal(secretsOf({ [name]: "swordfish" }).mask("swordfish"), `[secret ${name}]`);
  }
});

Deno.test("a credential inside a value is masked, and the rest stays readable", () => {
  const cases = [
    ["postgres://app:%@db:5432/shop", "made-up-pw"],
    ["redis://:%@cache:6379/0", "made-up-pw"],
    ["postgresql+psycopg://app:%@db/shop", "p%40ss%2Fword"],
    ["mysql://app:%@db/shop", "un@escaped"],
    ["mysql://app:%@db/shop", "with/slash"],
    ["amqp://guest:%@queue", "pw1"],
    ["app:%@tcp(db:3306)/shop", "made-up-pw"],
    ["https://%@example.com/a.git", RANDOM],
    ["jdbc:postgresql://db/shop?user=app&password=%&ssl=true", "made-up-pw"],
    ["Server=db;Uid=app;Pwd=%;Encrypt=true", "made-up-pw"],
    ['{"user": "app", "password": "%"}', "made-up-pw"],
    ["%", `ghp_${RANDOM}`],
  ];

  for (const secretsOf of Object.values(SOURCES)) {
    for (const [form, secret] of cases) {
      const value = form.replace("%", secret);
      assert.equal(secretsOf({ DATABASE_URL: value }).mask(value), form.replace("%", "[secret DATABASE_URL]"));
    }
    assert.equal(secretsOf({ DB: "postgres://a:p%40ss%2Fword@db" }).mask("p@ss/word"), "[secret DB]");
  }
});

Deno.test("plain settings are not secrets, wherever they are set", () => {
  const settings = {
    APP_ENV: "production",
    DEBUG: "enabled",
    AWS_REGION: "us-east-1",
    LLM_MODEL: "anthropic/claude-sonnet-4",
    TZ: "Europe/Berlin",
    MAX_TOKENS: "100000",
    TOKENIZER: "sentencepiece",
    AUTH_MODE: "oauth2-proxy",
    TOKEN_FILE: "/run/secrets/token",
    SSH_AUTH_SOCK: "/tmp/ssh-q7Zk2mVx9Lp4/agent.1",
    GOOGLE_APPLICATION_CREDENTIALS: "/home/me/key.json",
    PWD: "/home/me/q7Zk2mVx9Lp4Rt",
    GIT_AUTHOR_NAME: "Ada Lovelace",
    SEARXNG_URL: "http://localhost:8888/search",
    REMOTE: "ssh://git@example.com:22/a.git",
    CONTACT: "ada@example.com",
    TELEGRAM_HOME_CHANNEL: "-1001234567890",
  };
  for (const secretsOf of Object.values(SOURCES)) assert.deepEqual(secretsOf(settings).mask(settings), settings);
});

Deno.test("what the operator gives Talaria is masked when in doubt", () => {
  const variables = { WIFI: "correct-horse-battery", STRIPE: RANDOM };

  assert.deepEqual(SOURCES.dotenv(variables).mask(variables), { WIFI: "[secret WIFI]", STRIPE: "[secret STRIPE]" });
  assert.deepEqual(SOURCES.process(variables).mask(variables), variables);
});

Deno.test("a password that is short or an ordinary word is masked only where it is the password", () => {
  const secrets = SOURCES.process({ PGPASSWORD: "postgres", PIN: "4821" });
  secrets.addFound({ name: "DB_PASSWORD", value: "status" });

  assert.deepEqual(secrets.mask({ status: "PGPASSWORD=postgres psql postgres; PIN=4821 4821; DB_PASSWORD='status'" }), {
    status: "PGPASSWORD=[secret PGPASSWORD] psql postgres; PIN=[secret PIN] 4821; DB_PASSWORD='[secret DB_PASSWORD]'",
  });
});

Deno.test("the secrets of projects are bounded, and those seen longest ago are dropped first", () => {
  const secrets = SOURCES.process({ OWN_TOKEN: "own-value" });
  const add = (at) => secrets.addFound({ name: "KEY", value: `${RANDOM}-${at}-end` });

  for (let at = 0; at < 2000; at++) add(at);
  add(0);
  add(2000);
  assert.deepEqual(secrets.mask(["own-value", ...[0, 1, 2000].map((at) => `${RANDOM}-${at}-end`)]), [
    "[secret OWN_TOKEN]",
    "[secret KEY]",
    `${RANDOM}-1-end`,
    "[secret KEY]",
  ]);
});
