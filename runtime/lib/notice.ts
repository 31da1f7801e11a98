/** A message for the operator that is not part of any result. */
export interface Notice {
  level: "warning" | "progress";
  message: string;
}

export type Notify = (notice: Notice) => void;

export function printWarning({ level, message }: Notice): void {
  if (level === "warning") console.warn(`talaria: ${message}`);
}
