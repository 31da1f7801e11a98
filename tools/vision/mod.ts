import { z } from "zod";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { usingFiles } from "../file/paths.ts";
import { visionChoices, type VisionDeps, visionUnavailableReason } from "./config.ts";
import { imageSource, sourceKind } from "./image_source.ts";

interface Deps extends VisionDeps {
  env: Environment;
  guard: UrlGuard;
  secrets: Secrets;
}

export function visionTools(deps: Deps): Tool[] {
  for (const { apiKey = "" } of visionChoices(deps.config)) deps.secrets.add("api_key", apiKey);

  return [defineTool({
    name: "vision_analyze",
    description: "Look at an image (PNG, JPEG, GIF or WebP) and answer a question about it.",
    effects: ["read", "network"],
    input: z.strictObject({
      image_url: z.string().trim().min(1)
        .describe("A file's path, an http(s) or data: URL, or @clipboard for the image that the user has copied."),
      question: z.string().regex(/\S/, "The question is blank"),
    }),
    output: z.object({ success: z.boolean(), analysis: z.string() }),
    aliases: { url: "image_url", path: "image_url", image: "image_url", image_path: "image_url", prompt: "question" },
    usesMachine: true,
    needsMachine: ({ image_url }) => sourceKind(image_url) === "file",

    get unavailable() {
      return visionUnavailableReason(deps);
    },

    intent({ image_url }, { machine }) {
      const source = imageSource(image_url, machine);
      return usingFiles("read", source.kind === "file" ? [source.path] : []);
    },

    async run({ image_url, question }, context) {
      const [{ loadImage }, { analyzeImage }] = await Promise.all([
        import("./load_image.ts"),
        import("./analyze_image.ts"),
      ]);
      const image = await loadImage(image_url, deps, context);
      return { success: true, analysis: await analyzeImage(deps, image, question, context) };
    },
  })];
}
