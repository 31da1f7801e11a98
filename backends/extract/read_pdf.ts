import { setImmediate } from "node:timers/promises";
import { extractText, getDocumentProxy, getMeta } from "unpdf";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { sentence } from "../http/failure_text.ts";
import type { Extract } from "./extractor.ts";

/** The text of each page, with a blank line between them. */
export async function readPdf(bytes: Uint8Array): Promise<Extract> {
  const pdf = await getDocumentProxy(bytes, { verbosity: 0 }).catch((cause) => {
    throw new ToolError("failed", `The PDF cannot be opened: ${sentence(messageOf(cause))}`);
  });

  try {
    const pages: string[] = [];
    for (let page = 1; page <= pdf.numPages; page++) {
      pages.push(...(await extractText(pdf, { pages: [page] })).text);

      // The thread can be terminated only while it yields.
      await setImmediate();
    }

    const content = pages.map((page) => page.trim()).filter(Boolean).join("\n\n");
    if (content === "") throw new ToolError("failed", "The PDF holds no text. Its pages may be scanned pictures.");

    const { info } = await getMeta(pdf);
    return { title: typeof info.Title === "string" ? info.Title : "", content };
  } finally {
    await pdf.loadingTask.destroy();
  }
}
