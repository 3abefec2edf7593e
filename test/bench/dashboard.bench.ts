import { storedRun } from "../cli/ui/history.ts";
import { startDashboard } from "../cli/ui/platform.ts";
import { openTab, startBrowser } from "../lab/browser.ts";
import { compare, type Figure } from "./figure.ts";

const ROWS = 50;

function dashboardOf(count: number) {
  const fields = { spec: {}, status: { phase: "Successful", message: "3 metrics passed" } } as const;
  const idOf = (index: number) => `cluster-${index % 20}/shop/AnalysisRun/checkout/${index}`;
  return startDashboard(
    Array.from({ length: count }, (_, index) => storedRun(idOf(index), Date.now() - index, fields)),
  );
}

/** In Chromium, from asking for the page until its last row is there. */
export async function measure(): Promise<Figure[]> {
  const [many, few, browser] = await Promise.all([dashboardOf(5000), dashboardOf(ROWS), startBrowser()]);
  const { page } = await openTab(browser, {});
  const load = (url: string) => async () => {
    await page.goto(url, { waitUntil: "commit" });
    // Playwright's own waits look too seldom to time anything.
    while ((await page.locator("a.run-link").count()) < ROWS);
  };
  const { ours, baseline } = await compare(21, load(many.url), load(few.url));
  await Promise.all([browser.close(), many.stop(), few.stop()]);
  const name = "The dashboard's first page among 5,000 runs";
  return [{ name, value: ours, unit: "ms", baseline: { name: "among 50", value: baseline }, target: 2 }];
}
