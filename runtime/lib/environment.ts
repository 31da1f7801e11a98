/** The host's variables, with those of `.env`. */
export type Environment = Readonly<Record<string, string>>;
