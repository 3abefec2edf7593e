// `npx tsx test/cli/ui/screenshots.ts FOLDER [VIEW...]` draws each view in both themes, and on a phone, to be looked at.
import { join } from "node:path";
import { openTab, startBrowser } from "../../lab/browser.ts";
import { buildIfChanged } from "../../lab/build.ts";
import { history, storeRecommendations, storeTallies } from "./history.ts";
import { startDashboard } from "./platform.ts";

const DESK = { width: 1200, height: 500 };
const SCREENS = {
  light: { colorScheme: "light", viewport: DESK },
  dark: { colorScheme: "dark", viewport: DESK },
  phone: { colorScheme: "light", viewport: { width: 390, height: 700 } },
  "phone-dark": { colorScheme: "dark", viewport: { width: 390, height: 700 } },
} as const;

const [folder, ...wanted] = process.argv.slice(2);
if (!folder) throw new Error("name a folder for the images");

await buildIfChanged("cli");
const { ids, items } = await history();
const dashboard = await startDashboard(items);
await storeRecommendations(dashboard.runtime.records);
await storeTallies(dashboard.runtime.records);
const views = Object.entries({
  runs: "/",
  noMatch: "/?name=nothing",
  noRun: "/runs/prod/shop/AnalysisRun/checkout/gone",
  report: "/report?cluster=prod",
  rightSizing: "/right-sizing",
  ...Object.fromEntries(Object.entries(ids).map(([name, id]) => [name, `/runs/${id}`])),
}).filter(([name]) => wanted.length === 0 || wanted.includes(name));

const browser = await startBrowser();
for (const [screen, options] of Object.entries(SCREENS)) {
  const { page } = await openTab(browser, options);
  for (const [name, path] of views) {
    await page.goto(dashboard.url + path, { waitUntil: "networkidle" });
    if (name === "rightSizing") await page.getByRole("button", { name: "Show usage" }).nth(2).click();
    await page.screenshot({ path: join(folder, `${name}-${screen}.png`), fullPage: true });
  }
}
await browser.close();
await dashboard.stop();
