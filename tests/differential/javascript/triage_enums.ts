enum Severity {
  Fine,
  Client = 4,
  Server,
}

class Hit<Extra = undefined> {
  static count = 0;
  #raw: string;

  constructor(readonly status: number, public ms: number, raw: string, private extra?: Extra) {
    this.#raw = raw;
    Hit.count++;
  }

  get severity(): Severity {
    return (
      this.status < 400 ? Severity.Fine : Math.floor(this.status / 100)
    );
  }

  toString(): string {
    return `${Severity[this.severity]}:
  ${this.#raw.split(" ")[0]} took ${this.ms}`;
  }
}

const { content } = await tools.read_file({ path: "logs/access.log" });
const hits = content.trim().split("\n").map((line: string) => {
  const [status, ms] = line.split(" ").slice(-2).map((field) => parseInt(field));
  return new Hit(status, ms, line);
});

console.log(Severity, Hit, hits[2]);
console.log(hits.filter((hit: Hit) => hit.severity !== Severity.Fine).join("\n"));
