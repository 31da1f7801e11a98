import { Buffer } from "../node/buffer.ts";
import { atob, btoa } from "../web/text_coding.ts";

export const exports = { Buffer, atob, btoa };
