import { z } from "zod";
import { ASPECT_RATIOS, IMAGE_MODELS, type ImageGenConfig } from "../../backends/image/config.ts";
import { ToolGateway } from "../../backends/tool_gateway/gateway.ts";
import { fetchExtra } from "../../runtime/extras/mod.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";

interface Deps {
  config: ImageGenConfig;
  env: Environment;
  gateway: ToolGateway;
  notify: Notify;
}

export function imageGenTools({ config, env, gateway, notify }: Deps): Tool[] {
  const model = config.model ? IMAGE_MODELS.find(({ id }) => id === config.model) : IMAGE_MODELS[0];
  const usesGateway = config.use_gateway || !env.FAL_KEY?.trim();

  return [defineTool({
    name: "image_generate",
    description: "Make an image from a description, and get its URL. Each call costs money.",
    // It spends money and leaves a file at FAL, so a resumed run must not repeat it.
    effects: ["network", "write"],
    input: z.strictObject({
      prompt: z.string().regex(/\S/, "The prompt is blank").describe("What the image shows, and in what style."),
      aspect_ratio: z.enum(ASPECT_RATIOS).default("landscape"),
    }),
    output: z.object({ success: z.boolean(), image: z.string().describe("Its URL.") }),

    get unavailable() {
      if (!model) return `Set image_gen.model to one of: ${IMAGE_MODELS.map(({ id }) => id).join(", ")}.`;
      if (!usesGateway || gateway.isLoggedIn) return undefined;
      if (config.use_gateway) return `image_gen.use_gateway is set. ${ToolGateway.ADVICE}`;
      return "Set FAL_KEY, or log in to Nous Portal with `talaria model`.";
    },

    async run({ prompt, aspect_ratio: aspectRatio }, { signal }) {
      await fetchExtra("image-gen", notify, signal);
      const { falQueue, generateImage } = await import("../../backends/image/generate_image.ts");

      // A submission cannot be cancelled, so any wait for a token refresh must come before it.
      if (usesGateway) await gateway.token(signal);

      const request = { model: model!, prompt, aspectRatio, timeoutSeconds: config.timeout, signal };
      const fal = falQueue(env, usesGateway ? gateway : undefined);
      return { success: true, image: await generateImage(fal, request) };
    },
  })];
}
