import { guardTemplate } from "../functions/chaos/objects.ts";
import { ERRORS, verification } from "../functions/verification/objects.ts";
import { runCli, startCli } from "../lab/cli.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { median, type Figure } from "./figure.ts";

const STEPS = 20;

/** Each step takes one measurement, so the service sees the gap: from one step's answer to the next step's question. */
export async function measure(): Promise<Figure[]> {
  const askedAt: number[] = [];
  const service = await startHttpServer(() => (askedAt.push(performance.now()), { json: { errors: 0 } }));
  const serve = startCli(["serve", "--port", "0"]);
  const [, url] = await serve.printed(/Serving on (\S+)\n/);
  const steps = Array.from({ length: STEPS }, (_, index) => ({ ...ERRORS, name: `step ${index}` }));
  const templates = [{ ...guardTemplate("error-rate", service.url), metadata: { name: "error-rate" } }];
  const input = JSON.stringify(verification({ steps, templates }));
  const { code, stderr } = await runCli(["verify", "-", "--url", url!, "--cluster", "-"], { input });
  await Promise.all([serve.stop(), service.stop()]);
  if (code !== 0 || askedAt.length !== STEPS) throw new Error(`the Verification did not pass: ${stderr}`);

  const gaps = askedAt.slice(1).map((at, index) => at - askedAt[index]!);
  const name = "From one Verification step to the next, under serve";
  return [
    { name: `${name}: median`, value: median(gaps), unit: "ms" },
    { name: `${name}: longest`, value: Math.max(...gaps), unit: "ms", target: 1000 },
  ];
}
