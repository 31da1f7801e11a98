import type { SimpleCommand } from "../step.ts";
import type { Check, Checks, Risk } from "./risk.ts";

const DROPS: Risk = { does: "drops a database or a part of one", category: "sql-drop" };

/** Comments and string literals, which hold no statement. */
const SQL_TEXT = /'[^']*'|\/\*[^*]{0,1000}\*\/|--[ \t][^\n]*/g;
const DROP =
  /\bdrop\s+(temporary\s+|materialized\s+)?(table|database|schema|view|index|column|user|role|owned|keyspace)\b/i;

export const DATABASES: Checks = {
  "psql pgcli mysql mariadb mycli sqlite sqlite3 litecli duckdb sqlcmd sqlplus cqlsh usql": sql,
  "clickhouse clickhouse-client cockroach snowsql bq trino turso wrangler": sql,
  "dropdb dropuser": () => [DROPS],
  "mysqladmin": ({ args }) => [
    args.includes("drop") && DROPS,
    args.includes("shutdown") && { does: "stops a database" },
  ],
  "redis-cli valkey-cli": statement(/(^|\s)(flushall|flushdb|shutdown)(\s|$)/i, {
    does: "empties or stops a database",
  }),
  "mongo mongosh": statement(/\.(dropDatabase|drop)\(|\.(deleteMany|remove)\(\s*(\{\s*\}\s*)?\)/, DROPS),
  "rails rake": statement(/\bdb:(drop|reset|purge)\b/, DROPS),
  "prisma": statement(/^migrate reset\b|--force-reset/, DROPS),
};

function sql({ args, stdin = "" }: SimpleCommand): ReturnType<Check> {
  const code = [...args.map((arg) => arg.replace(/^(--\w+=|-[a-zA-Z]{0,3}?[ceQq])/, "")), stdin];
  const statements = code.flatMap((text) => text.replace(SQL_TEXT, " ").split(";"));
  const unbounded = statements.filter((text) =>
    !/\bwhere\b/i.test(text) || /\bwhere\s+(1\s*=\s*1|true|1)\s*$/i.test(text)
  );

  return [
    statements.some((text) => DROP.test(text)) && DROPS,
    statements.some((text) => /\btruncate\s+[\w"`[$]/i.test(text)) &&
    { does: "empties a table", category: "sql-truncate" },
    unbounded.some((text) => /\bdelete\s+from\b/i.test(text)) &&
    { does: "deletes every row of a table", category: "sql-delete" },
    unbounded.some((text) => /(^|\n)[ \t]{0,40}update\s+\S+\s+set\b/i.test(text)) &&
    { does: "changes every row of a table" },
  ];
}

function statement(pattern: RegExp, risk: Risk): Check {
  return ({ args, stdin = "" }) => [(pattern.test(args.join(" ")) || pattern.test(stdin)) && risk];
}
