import { callPlatform } from "../call_platform.ts";
import { Buffer } from "../node/buffer.ts";
import { Blob, File } from "../web/blob.ts";
import { atob, btoa, bytesOf } from "../web/text_coding.ts";

export const exports = {
  Blob,
  Buffer,
  File,
  atob,
  btoa,
  isAscii: (data: ArrayBuffer | ArrayBufferView) => bytesOf(data).every((byte) => byte < 0x80),
  isUtf8: (data: ArrayBuffer | ArrayBufferView) => callPlatform("isUtf8", bytesOf(data)),
};
