export const JOBS = ``;
