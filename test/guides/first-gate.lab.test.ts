import { it, onTestFinished } from "vitest";
import { BAD, GOOD, startCheckout } from "../../examples/demo/checkout.ts";
import { openGuide } from "./guide.ts";

it("the first gate passes the good release and stops the bad one, as its guide shows", async () => {
  const [good, bad] = await Promise.all([startCheckout(GOOD), startCheckout(BAD)]);
  onTestFinished(async () => {
    await Promise.all([good.stop(), bad.stop()]);
  });
  const guide = openGuide("first-gate", {
    replace: { "http://127.0.0.1:8002": good.url, "http://127.0.0.1:8003": bad.url },
    // The share of the latest orders that were lost.
    varies: [/was 0\.[678]\d*/g],
    // `npm run test:release` runs these two, which install packages and take fixed ports.
    standIns: { "npm ci": async () => undefined, "npm run --silent shop": async () => undefined },
  });
  await guide.follow();
});
