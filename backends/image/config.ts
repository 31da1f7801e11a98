import { z } from "zod";

export const ASPECT_RATIOS = ["landscape", "square", "portrait"] as const;
export type AspectRatio = typeof ASPECT_RATIOS[number];

export interface ImageModel {
  /** The model's id at FAL and in `image_gen.model`. */
  id: string;
  title: string;
  sizeField: "image_size" | "aspect_ratio";
  sizes: Readonly<Record<AspectRatio, string>>;
  fields?: Readonly<Record<string, string>>;
}

function sized(sizeField: ImageModel["sizeField"], landscape: string, square: string, portrait: string) {
  return { sizeField, sizes: { landscape, square, portrait } };
}

const WIDE = sized("image_size", "landscape_16_9", "square_hd", "portrait_16_9");

/** The highest quality costs several times as much. */
const MEDIUM = { fields: { quality: "medium" } };

/** The first is the default. */
export const IMAGE_MODELS: readonly ImageModel[] = [
  { id: "fal-ai/flux-2/klein/9b", title: "FLUX 2 Klein", ...WIDE },
  { id: "fal-ai/flux-2-pro", title: "FLUX 2 Pro", ...WIDE },
  {
    id: "fal-ai/gpt-image-1.5",
    title: "GPT-Image 1.5",
    ...sized("image_size", "1536x1024", "1024x1024", "1024x1536"),
    ...MEDIUM,
  },
  {
    id: "fal-ai/gpt-image-2",
    title: "GPT-Image 2",
    ...sized("image_size", "landscape_4_3", "square_hd", "portrait_4_3"),
    ...MEDIUM,
  },
  { id: "fal-ai/nano-banana-pro", title: "Nano Banana Pro", ...sized("aspect_ratio", "16:9", "1:1", "9:16") },
  { id: "fal-ai/ideogram/v3", title: "Ideogram V3", ...WIDE },
  { id: "fal-ai/recraft/v4/pro/text-to-image", title: "Recraft V4 Pro", ...WIDE },
  { id: "fal-ai/qwen-image", title: "Qwen-Image", ...WIDE },
  { id: "fal-ai/z-image/turbo", title: "Z-Image Turbo", ...WIDE },
];

export const imageGenConfig = z.strictObject({
  // This is not an enum, because an unknown model in a Hermes config should disable only this tool.
  model: z.string().default(IMAGE_MODELS[0]!.id).describe(`One of: ${IMAGE_MODELS.map(({ id }) => id).join(", ")}.`),
  use_gateway: z.boolean().default(false).describe("Go through the Tool Gateway even if FAL_KEY is set."),
  timeout: z.number().positive().max(86_400).default(300).describe("Seconds to wait for an image."),
}).prefault({});

export type ImageGenConfig = z.output<typeof imageGenConfig>;
