import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { ServiceRequest } from "../../http/hosted_service.ts";
import { AccessToken } from "../access_token.ts";
import { CodedService } from "../coded_service.ts";

const issued = z.object({ tenant_access_token: z.string(), expire: z.number() });

/** Feishu's open API, or Lark's, as a company's own app. */
export class FeishuApi {
  readonly #service: CodedService;
  readonly #token: AccessToken;

  constructor(env: Environment) {
    const isLark = env.FEISHU_DOMAIN?.toLowerCase() === "lark";
    const origin = env.FEISHU_BASE_URL || (isLark ? "https://open.larksuite.com" : "https://open.feishu.cn");

    this.#service = new CodedService({
      title: "Feishu",
      baseUrl: `${origin.replace(/\/+$/, "")}/open-apis`,
      keyAdvice: "Check FEISHU_APP_ID and FEISHU_APP_SECRET, and that the app is a bot with the im:message permission.",
      waitHeader: "x-ogw-ratelimit-reset",
      codes: {
        badKey: [10003, 10014, 230006, 230027, 99991672],
        staleToken: [99991663],
        tooFast: [11232, 230020, 99991400],
        noChat: [230002, 230013],
      },
    });

    this.#token = new AccessToken(async (signal) => {
      const json = { app_id: env.FEISHU_APP_ID, app_secret: env.FEISHU_APP_SECRET };
      const answer = await this.#service.json({ path: "/auth/v3/tenant_access_token/internal", json, signal }, issued);
      return { token: answer.tenant_access_token, seconds: answer.expire };
    });
  }

  call<Data>(request: ServiceRequest, data: z.ZodType<Data>): Promise<Data> {
    return this.#token.use(request.signal, async (token) => {
      const headers = { authorization: `Bearer ${token}` };
      return (await this.#service.json({ ...request, headers }, z.object({ data }))).data as Data;
    });
  }
}
