export const BOARD = ``;
