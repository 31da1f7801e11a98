/** Something for the operator to read that is no part of any result. */
export interface Notice {
  level: "warning" | "progress";
  message: string;
}

export type Notify = (notice: Notice) => void;
