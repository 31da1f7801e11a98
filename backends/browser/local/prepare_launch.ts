import { join } from "node:path";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";
import type { BrowserConfig } from "../config.ts";

export interface LaunchDeps {
  program: string;
  config: BrowserConfig;
  env: Environment;
}

const PASSED_VARIABLES =
  /^(PATH|USER|LOGNAME|TZ|LANG|LANGUAGE|LC_\w+|LD_LIBRARY_PATH|FONTCONFIG_\w+|CHROME_DEVEL_SANDBOX)$/;

/** Features that contact Google, and those that Playwright turns off because they disturb automation. */
const FEATURES_OFF = `AimEnabled AutofillServerCommunication AvoidUnnecessaryBeforeUnloadCheckSync
  DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter
  NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch Translate
  PreloadTopChromeWebUI WebUIOmniboxPopup WebUIOmniboxAimPopup SpareRendererForSitePerProcess`.split(/\s+/);

const QUIET_FLAGS =
  `--headless --mute-audio --hide-scrollbars --no-first-run --no-default-browser-check --no-startup-window
  --no-service-autorun --no-pings --disable-background-networking --disable-breakpad --disable-component-update
  --disable-client-side-phishing-detection --disable-component-extensions-with-background-pages --disable-default-apps
  --disable-domain-reliability --disable-extensions --disable-field-trial-config --disable-search-engine-choice-screen
  --disable-sync --metrics-recording-only --password-store=basic --use-mock-keychain`.split(/\s+/);

const AUTOMATION_FLAGS =
  `--allow-pre-commit-input --disable-auto-reload --disable-back-forward-cache --disable-dev-shm-usage
  --disable-background-timer-throttling --disable-backgrounding-occluded-windows --disable-gpu --disable-hang-monitor
  --disable-prompt-on-repost --disable-renderer-backgrounding --force-color-profile=srgb`.split(/\s+/);

/** These make a context's proxy the only route to the network: Chromium resolves no names itself, and sends no UDP. */
const NETWORK_FLAGS = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--disable-quic",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/** Each of these would call Google on a page's behalf. The first does so after a failed TLS handshake. */
const PREFERENCES = {
  alternate_error_pages: { enabled: false },
  autofill: { profile_enabled: false, credit_card_enabled: false },
  credentials_enable_service: false,
  profile: { password_manager_leak_detection: false },
  safebrowsing: { enabled: false },
  translate: { enabled: false },
};

/** Creates a profile in `folder`, to which Chromium then writes everything. Returns its arguments and environment. */
export async function prepareLaunch({ config, env }: LaunchDeps, folder: string) {
  const profile = join(folder, "profile");
  await Deno.mkdir(join(profile, "Default"), { recursive: true });
  await Deno.writeTextFile(join(profile, "Default", "Preferences"), JSON.stringify(PREFERENCES));

  const isSandboxed = config.sandbox && Deno.uid() !== 0;
  const passed = Object.entries(env).filter(([name]) => PASSED_VARIABLES.test(name));

  return {
    args: [
      ...QUIET_FLAGS,
      ...AUTOMATION_FLAGS,
      ...NETWORK_FLAGS,
      `--disable-features=${FEATURES_OFF.join(",")}`,
      `--user-data-dir=${profile}`,
      "--remote-debugging-pipe",
      ...isSandboxed ? [] : ["--no-sandbox"],
    ],
    // Chromium creates a socket in TMPDIR, and a socket's path must be short.
    env: { ...Object.fromEntries(passed), HOME: folder, TMPDIR: "." },
  };
}

export function launchFailure({ program }: LaunchDeps, stderr: string): ToolError {
  if (/sandbox|namespace/i.test(stderr.replaceAll("--no-sandbox", ""))) {
    return new ToolError(
      "unavailable",
      "Chromium cannot start its sandbox here. Install its sandbox helper (chromium-sandbox on Debian) or allow user " +
        "namespaces; or, inside a container, set browser.sandbox to false.",
    );
  }

  const said = stderr.trim() && ` It said: ${sentence(stderr.slice(-400))}`;
  return new ToolError("unavailable", `${program} did not start.${said} Check browser.executable_path.`);
}
