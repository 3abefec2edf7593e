import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Browser, type BrowserContextOptions } from "playwright-core";

const COMMANDS = ["chromium", "chromium-browser", "google-chrome"];
const ADVICE = "Chromium cannot be found. Put it on PATH, or name its program in PODLESS_CHROMIUM.";

function program() {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const onPath = COMMANDS.flatMap((command) => folders.map((folder) => join(folder, command)));
  return process.env.PODLESS_CHROMIUM || onPath.find((path) => existsSync(path));
}

/** For `describe.skipIf`, like `lacks`. conda-forge has no Chromium, so the lab cannot install it. */
export function lacksBrowser() {
  if (program()) return false;
  if (process.env.CI) throw new Error(`CI may skip no suite, but ${ADVICE}`);
  process.stderr.write(`A suite is skipped: ${ADVICE}\n`);
  return true;
}

/** Chromium calls home of its own accord. With these, no other name or address resolves, and no proxy is asked. */
const LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];

/** Headless, with a new profile. */
export function startBrowser() {
  const executablePath = program();
  if (!executablePath) throw new Error(ADVICE);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...LOOPBACK_ONLY] });
}

/** A tab, with every error that its pages throw or log, such as a breach of their policy, and all that they request. */
export async function openTab(browser: Browser, options: BrowserContextOptions) {
  const context = await browser.newContext({ locale: "en-GB", timezoneId: "UTC", reducedMotion: "reduce", ...options });
  const page = await context.newPage();
  const [errors, requests] = [[] as string[], [] as string[]];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      errors.push(message.text());
  });
  page.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  return { page, errors, requests };
}
