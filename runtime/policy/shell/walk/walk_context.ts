/** What a node inherits from the nodes around it. */
export interface WalkContext {
  /** The text that the node's positions refer to. */
  source: string;
  stdin?: string;
  readsFile?: boolean;
  inBulk?: boolean;
  inLoop?: boolean;
  /** It runs beside its parent, in a pipeline or in the background. */
  forks?: boolean;
  /** The functions whose bodies are being walked. */
  functions?: readonly string[];
  /** It is a piece of a script that did not parse, so that its own errors say nothing new. */
  salvaged?: boolean;
}
