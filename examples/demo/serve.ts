import { BAD, GOOD, startCheckout } from "./checkout.ts";

// Both releases on fixed ports, until Ctrl-C: for trying templates of your own, or for a Prometheus to scrape.
for (const [release, port] of [
  [GOOD, 8002],
  [BAD, 8003],
] as const) {
  const { url } = await startCheckout(release, port);
  console.log(`checkout ${release.version}: ${url}/stats and ${url}/metrics`);
}
