import { expect, it } from "vitest";
import { lacksBrowser, openTab, startBrowser } from "../../lab/browser.ts";
import { start } from "../../lab/child.ts";
import { ROOT } from "../../lab/folders.ts";

it.skipIf(lacksBrowser())("npm start -- --ui shows the example's runs as they go, until Ctrl-C", async () => {
  const demo = start(process.execPath, ["--import", "tsx", "examples/demo/main.ts", "--ui"], { cwd: ROOT });
  const [[, url], browser] = await Promise.all([demo.printed(/Open (\S+) to watch/), startBrowser()]);
  const { page, errors } = await openTab(browser, {});
  await page.goto(url!);
  await page
    .getByRole("row", { name: /Failed/ })
    .getByRole("link")
    .click();
  expect(await page.locator(".verdict h2").innerText()).toMatch(/^success-rate was 0\.[78]/);
  await browser.close();

  await demo.printed(/until Ctrl-C/);
  expect([(await demo.stop("SIGINT")).code, errors]).toEqual([0, []]);
  await expect(fetch(url!)).rejects.toThrow();
});
