import { Buffer } from "node:buffer";
import { basename, dirname, join } from "node:path";
import { classifyFiles } from "../../files/search/classify_files.ts";
import { showRaw } from "../../files/search/search_folder.ts";
import { DENIED, malformedReply, MAX_COPIED_BYTES, type Request, type SearchSession, tooLarge } from "./session.ts";

const MAX_ENTRIES = 100_000;
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/** A file or a folder of the machine. Its name there need not be UTF-8. */
export interface Entry {
  there: Buffer;
  here: string;
}

/**
 * Copies parts of a machine's files into a folder here, each at its full path. The machine is not trusted: it chooses
 * one checked name at a time, and only folders, regular files and links to themselves are ever made, so nothing can
 * lead out of the folder.
 */
export class Mirror {
  readonly #session: SearchSession;
  readonly #top: Entry;
  /** Paths that already exist because a repository's ignore rules were copied before its `.git` was listed. */
  readonly #madeForRules = new Set<string>();
  readonly #links: Entry[] = [];
  #entries = 0;
  #copiedBytes = 0;

  /** The regular files that have been listed, by their path here. They are empty until they are filled. */
  readonly files = new Map<string, Entry>();
  /** What could not be copied, by its path here, and why. */
  readonly problems = new Map<string, string>();

  constructor(session: SearchSession, folder: string) {
    this.#session = session;
    this.#top = { there: Buffer.alloc(0), here: folder };
  }

  /** The entry for an absolute path, and those for the folders above it. */
  trace(path: Buffer): { entry: Entry; parents: Entry[] } {
    const parents = [];
    let entry = this.#top;

    for (const name of path.toString("latin1").split("/").filter(Boolean)) {
      parents.push(entry);
      entry = child(entry, Buffer.from(name, "latin1"));
    }
    return { entry, parents };
  }

  /** Copies what decides which files are ignored in and below each folder. */
  async copyRules(folders: readonly Entry[]): Promise<void> {
    this.#session.send(folders.map(({ there }) => ["rules", there]));
    for (const folder of folders) await this.#takeRules(folder);
  }

  /** Copies the rules of each folder and the names in it, and gives the folders among them. */
  async copyNames(folders: readonly Entry[]): Promise<Entry[]> {
    this.#session.send(folders.flatMap(({ there }): Request[] => {
      return [["list", Buffer.concat([there, Buffer.from("/")])], ["rules", there]];
    }));

    const found: Entry[] = [];
    for (const folder of folders) {
      for await (const { letter, value } of this.#session.answer()) {
        if (letter === "!") this.#deny(folder);
        else await this.#add(child(folder, value), letter, found);
      }
      await this.#takeRules(folder);
    }
    return found;
  }

  /** Copies the text files whole, and each binary one as far as its first NUL, so that it is binary here too. */
  async copyText(files: readonly Entry[]): Promise<void> {
    const cut = new Map((await this.#copy(files, "text")).map((file) => [file.there.toString("latin1"), file]));

    const sample = (paths: readonly string[], maxBytes: number) =>
      this.#session.sample(paths.map((path) => cut.get(path)!.there), maxBytes);
    const { text } = await classifyFiles({ sample }, [...cut.keys()]);
    await this.copyWhole(Array.from(text.keys(), (path) => cut.get(path)!));
  }

  async copyWhole(files: readonly Entry[]): Promise<void> {
    await this.#copy(files, "bytes");
  }

  /** Makes a link for each link or special file, so that ripgrep counts it. Nothing may be copied afterwards. */
  async addLinks(): Promise<void> {
    // One fails if its name is too long here, or is taken by the rules that were read through it.
    for (const { here } of this.#links) await Deno.symlink(basename(here), here).catch(() => {});
  }

  /** Gives the files whose copy ends in a NUL. */
  async #copy(files: readonly Entry[], verb: "text" | "bytes"): Promise<Entry[]> {
    this.#session.send(files.map(({ there }) => [verb, there]));
    const cut = [];

    for (const file of files) {
      const content = await this.#takeContent();
      if (content) await Deno.writeFile(file.here, content);
      else this.#deny(file);
      if (content?.at(-1) === 0) cut.push(file);
    }
    return cut;
  }

  async #add(entry: Entry, letter: string, folders: Entry[]): Promise<void> {
    if (++this.#entries > MAX_ENTRIES) throw tooLarge(`${MAX_ENTRIES} files and folders`);
    if (letter === "l") return void this.#links.push(entry);
    const isFolder = letter === "d";

    try {
      if (!this.#madeForRules.has(entry.here)) {
        if (isFolder) await Deno.mkdir(entry.here);
        else await Deno.writeFile(entry.here, new Uint8Array(0), { createNew: true });
      }
    } catch (error) {
      // Names can be too long for this machine, or differ only in a way that it does not tell apart.
      const isName = error instanceof Deno.errors.AlreadyExists || /too long/.test(String(error));
      if (!isName) throw error;
      this.problems.set(entry.here, "Its name cannot be copied");
      return;
    }

    if (isFolder) folders.push(entry);
    else this.files.set(entry.here, entry);
  }

  async #takeRules({ here }: Entry): Promise<void> {
    const repository = join(here, ".git");

    for await (const { letter, value } of this.#session.answer()) {
      if (letter === "g") {
        // In a worktree or a submodule it is a file, which names a folder that ripgrep would look for here.
        if (this.files.delete(repository)) await Deno.remove(repository);
        await Deno.mkdir(repository, { recursive: true });
        continue;
      }

      if (!IGNORE_FILES.includes(value.toString())) throw malformedReply();
      const path = join(here, value.toString());
      this.#madeForRules.add(path).add(dirname(path));
      await Deno.mkdir(dirname(path), { recursive: true });
      await Deno.writeFile(path, await this.#takeContent() ?? new Uint8Array(0));
    }
  }

  async #takeContent(): Promise<Uint8Array | undefined> {
    const { head } = await this.#session.content(MAX_COPIED_BYTES - this.#copiedBytes);
    this.#copiedBytes += head?.length ?? 0;
    return head;
  }

  #deny({ here }: Entry): void {
    this.problems.set(here, DENIED);
  }
}

function child(parent: Entry, name: Buffer): Entry {
  const shown = showRaw(name.toString("latin1"));
  if (["", ".", ".."].includes(shown) || shown.includes("/")) throw malformedReply();

  return { there: Buffer.concat([parent.there, Buffer.from("/"), name]), here: join(parent.here, shown) };
}
