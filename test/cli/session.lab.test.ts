import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Child } from "../lab/child.ts";
import { runCli, startCli } from "../lab/cli.ts";
import { scratchFile, scratchFolder } from "../lab/folders.ts";
import { serve } from "../shared/egress/caller.ts";

const analysis = (provider: object, metadata = {}) =>
  scratchFile("run.json", {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AnalysisRun",
    metadata: { name: "a", ...metadata },
    spec: { metrics: [{ name: "m", provider }] },
  });
const job = () => analysis({ job: { spec: { template: { spec: { containers: [{ name: "a", image: "a" }] } } } } });

describe("with --url, the clusters are the server's", () => {
  let server: Child;
  let url: string;
  beforeAll(async () => {
    const lab = { namespaces: ["shop"], analysis: {}, chaos: { groups: [{ karpenter: "a" }] } };
    const config = scratchFile("podless.json", { clusters: { lab } });
    server = startCli(["serve", "--port", "0", "--data", scratchFolder("data"), "--config", config]);
    [, url = ""] = await server.printed(/Serving on (\S+)\n/);
  });
  afterAll(() => server.stop());

  async function started(...args: string[]) {
    const child = startCli([...args, "--url", url]);
    const [, place] = await child.printed(/Started (\S+)\/\w+ at/).finally(() => child.stop());
    return place;
  }

  it("a drill goes to its only cluster", async () => {
    expect(await started("chaos", "run", "a", "--dry-run")).toBe("lab/-/Drill/a");
  });

  it("a Job metric goes to that cluster's first namespace", async () => {
    expect(await started("analyze", job())).toBe("lab/shop/AnalysisRun/a");
  });

  it("an analysis of a namespace that the cluster lacks still runs without one", async () => {
    const file = analysis({ web: { url: `${url}/healthz` } }, { namespace: "other" });
    expect(await started("analyze", file)).toBe("-/other/AnalysisRun/a");
  });

  it("but nothing starts if the user's own file is about other clusters", async () => {
    const config = scratchFile("podless.json", { clusters: { staging: {} } });
    expect(await runCli(["chaos", "run", "a", "--yes", "--url", url, "--config", config])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/lists none of the server's clusters.*--cluster: lab/),
    });
  });
});

it("a server that does not tell its clusters is asked for the one that is configured here", async () => {
  const { url, requests } = await serve(() => ({ status: 404, json: { message: "no such route" } }));
  const config = scratchFile("podless.json", { clusters: { staging: {} } });
  await runCli(["chaos", "run", "a", "--dry-run", "--url", url, "--config", config]);
  expect(requests.at(-1)?.url.pathname).toBe("/v1/runs/staging/-/Drill");
});

it("a Job metric with no cluster is refused before anything is measured", async () => {
  expect(await runCli(["analyze", job()])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/run.json:.*metric "m" makes a Job, which needs a cluster/),
  });
});
