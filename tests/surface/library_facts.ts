/** The exports of mod.ts, from `deno doc`. Types that zod infers are opaque to it; the HTTP facts have their fields. */

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as values from "../../mod.ts";

const ROOT = join(import.meta.dirname, "..", "..");

/** Types that users make, so that a new required member would break them. */
const MADE_BY_USERS = /Options$|^(Row|Tool|Intent|ModelChoice|Approve|Clarify)$/;

export async function libraryFacts() {
  const modules = await documented();
  const entry = pathToFileURL(join(ROOT, "mod.ts")).href;
  const exported = modules[entry].symbols.filter(({ declarations }) => declarations[0].declarationKind === "export");
  const walker = new TypeWalker(modules, exported);

  return [
    ...Object.keys(values).map((name) => `${name} is a value`),
    ...exported.flatMap(({ name, declarations: [declaration] }) => [
      `${name} is exported`,
      ...walker.declaration(name, declaration, { isInput: MADE_BY_USERS.test(name), within: [] }),
    ]),
  ].map((fact) => `library ${fact}`);
}

/** mod.ts, and the files that have the types that it uses and does not export. */
async function documented() {
  const files = process.getBuiltinModule("node:fs").globSync(["runtime/**/*.ts", "tools/{,setup/}*.ts"], { cwd: ROOT })
    .filter((file) => !/\/(guest|shell)\//.test(file));
  const args = ["doc", "--json", "--private", "mod.ts", ...files];

  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return JSON.parse(new TextDecoder().decode(stdout)).nodes;
}

/** Spells out a type that is not exported wherever it is used, so that its name is free to change. */
class TypeWalker {
  #modules;
  /** The name under which mod.ts exports each type, by the name that it is declared with. */
  #exported;

  constructor(modules, exported) {
    this.#modules = modules;
    this.#exported = new Map(exported.map(({ name, declarations: [{ kind, def }] }) => [
      kind === "reference" ? this.#symbolAt(def.target).name : name,
      name,
    ]));
  }

  declaration(path, { kind, def, location }, outer) {
    const place = { ...outer, file: location.filename };

    if (kind === "reference") return this.declaration(path, this.#symbolAt(def.target).declarations[0], place);
    if (kind === "function") return this.#signature(path, def, place);
    if (kind === "typeAlias") return this.#type(path, def.tsType, place);
    if (kind !== "interface" && kind !== "class") return [];

    const bases = kind === "class" ? [] : def.extends ?? [];
    return [...bases.flatMap((base) => this.#reference(path, base.value, place)), ...this.#members(path, def, place)];
  }

  #type(path, { kind, value } = {}, place) {
    if (kind === "keyword") return [`${path} can be ${value}`];
    if (kind === "literal") return [`${path} can be ${JSON.stringify(value[value.kind])}`];
    if (kind === "union" || kind === "intersection") return value.flatMap((part) => this.#type(path, part, place));
    if (kind === "parenthesized") return this.#type(path, value, place);
    if (kind === "typeOperator") return this.#type(path, value.tsType, place);
    if (kind === "array") return this.#type(`${path}[]`, value, place);
    if (kind === "typeLiteral") return this.#members(path, value, place);
    if (kind === "fnOrConstructor") return this.#signature(path, { ...value, returnType: value.tsType }, place);
    if (kind !== "typeRef" || value.resolution?.kind === "typeParam") return [];

    return this.#exported.has(value.typeName)
      ? [`${path} can be ${this.#exported.get(value.typeName)}`]
      : this.#reference(path, value, place);
  }

  #reference(path, { typeName: name, typeParams = [] }, place) {
    if (name === "Pick" || name === "Omit") {
      const [{ value: whole }, keys] = typeParams;
      const listed = (keys.kind === "union" ? keys.value : [keys]).map(({ value }) => value.string);
      return this.#reference(path, whole, { ...place, keeps: (key) => listed.includes(key) === (name === "Pick") });
    }
    if (name.startsWith("z.") || place.within.includes(name)) return [];

    const declaration = this.#find(name, place.file);
    // A class that is not exported is the runtime's own, but for the members that a `Pick` hands out.
    if (declaration?.kind === "class" && !place.keeps) return [];
    if (declaration) return this.declaration(path, declaration, { ...place, within: [...place.within, name] });

    const last = typeParams.at(name === "Record" ? 1 : 0);
    return [`${path} can be ${name}`, ...this.#type(`${path}<>`, last, place)];
  }

  #members(path, { properties = [], methods = [] }, { keeps = () => true, ...place }) {
    const isPublic = ({ name, accessibility }) => !name.startsWith("#") && !accessibility && keeps(name);

    return [...properties, ...methods].filter(isPublic).flatMap((member) => {
      const { name, optional, tsType, functionDef = member } = member;
      const inner = `${path}.${name}`;
      const required = place.isInput ? `${path} needs ${name}` : `${path} always has ${name}`;

      return [
        `${path} has members`,
        `${inner} exists`,
        ...optional ? [] : [required],
        ...member.kind ? this.#signature(inner, functionDef, place) : this.#type(inner, tsType, place),
      ];
    });
  }

  #signature(path, { params = [], returnType }, place) {
    const flipped = { ...place, isInput: !place.isInput };

    return [
      `${path} can be called`,
      ...this.#type(`${path}()`, returnType, place),
      ...params.flatMap((param, index) => [
        ...flipped.isInput && !param.optional && !param.left ? [`${path} needs argument ${index + 1}`] : [],
        ...this.#type(`${path}(${index + 1})`, (param.left ?? param).tsType, flipped),
      ]),
    ];
  }

  #symbolAt({ filename, line }) {
    return this.#modules[filename].symbols.find(({ declarations }) => declarations[0].location.line === line);
  }

  #find(name, file) {
    const { symbols = [], imports = [] } = this.#modules[file] ?? {};
    const own = symbols.find((symbol) => symbol.name === name)?.declarations[0];
    const imported = imports.find(({ importedName }) => importedName === name);

    return own ?? (imported && this.#find(imported.originalName, imported.src));
  }
}
