import { choicesOf, fieldsOf, itemOf, optionsOf, valueOf } from "../../packaging/reference/fields.ts";

const BOUNDS = {
  minimum: "at least",
  exclusiveMinimum: "more than",
  minLength: "a length of at least",
  minItems: "a length of at least",
  maximum: "at most",
  exclusiveMaximum: "less than",
  maxLength: "a length of at most",
  maxItems: "a length of at most",
};

/** What a caller may send, and what it must. */
export function inputFacts(subject, schema) {
  return factsOf(subject, schema, {
    verb: "takes",
    required: (subject, name) => `${subject} needs ${name}`,
    bounds: (subject, option) =>
      Object.entries(BOUNDS)
        .filter(([key]) => Math.abs(option[key]) < Number.MAX_SAFE_INTEGER)
        .map(([key, words]) => `${subject} needs ${words} ${option[key]}`),
  });
}

/** What a caller may count on getting. */
export function outputFacts(subject, schema) {
  return factsOf(subject, schema, {
    verb: "gives",
    required: (subject, name) => `${subject} always has ${name}`,
    bounds: () => [],
  });
}

function factsOf(subject, schema, side) {
  return optionsOf(schema).flatMap((option) => {
    const kinds = choicesOf(option)?.map((choice) => JSON.stringify(choice)) ?? [option.type ?? "anything"];
    const inner = [[`${subject}[]`, itemOf(option)], [`${subject}.*`, valueOf(option)]].filter(([, held]) => held);

    return [
      ...kinds.map((kind) => `${subject} ${side.verb} ${kind}`),
      ...side.bounds(subject, option),
      ...inner.flatMap(([subject, held]) => factsOf(subject, held, side)),
      ...fieldsOf(option).flatMap(({ name, schema, required }) => [
        ...required ? [side.required(subject, name)] : [],
        ...factsOf(`${subject}.${name}`, schema, side),
      ]),
    ];
  });
}
