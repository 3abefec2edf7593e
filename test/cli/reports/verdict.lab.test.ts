import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { vector } from "../../functions/analysis/world.ts";
import { application, B, stage } from "../../functions/stage-health/objects.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";

const REASON = "latency was 105, and needs result[0] < 100";
let provider: HttpServer;

beforeAll(async () => {
  provider = await startHttpServer(({ url, body }) => ({
    json: (url.search + body).includes("typo") ? vector() : vector("105"),
  }));
});
afterAll(() => provider.stop());

function template(query = "latency") {
  const metric = {
    name: "latency",
    successCondition: "len(result) > 0 && result[0] < {{args.budget}}",
    provider: { prometheus: { address: provider.url, query } },
  };
  const spec = {
    args: [
      { name: "budget", value: "100" },
      { name: "service", value: "checkout" },
    ],
    metrics: [metric],
  };
  return scratchFile("gate.json", {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AnalysisTemplate",
    metadata: { name: "gate" },
    spec,
  });
}

async function reported(...args: string[]) {
  const folder = scratchFolder();
  const [junit, markdown] = [join(folder, "report.xml"), join(folder, "summary.md")];
  const outcome = await runCli([...args, "--junit", junit, "--markdown", markdown]);
  return {
    ...outcome,
    junit: readFileSync(junit, "utf8").replaceAll("&lt;", "<"),
    markdown: readFileSync(markdown, "utf8"),
  };
}

describe("one reason", () => {
  const verification = {
    apiVersion: "podless.dev/v1alpha1",
    kind: "Verification",
    metadata: { name: "release" },
    spec: { steps: [{ name: "gate", analysis: { templates: [{ templateName: "gate" }] } }] },
  };

  it.each([
    ["analyze", () => []],
    ["analyze", () => ["--at", "2020-01-01T00:00Z"]],
    ["verify", () => [scratchFile("verify.json", verification)]],
  ])("is in the terminal, JUnit and Markdown of %s: %#", async (command, more) => {
    const { code, stdout, junit, markdown } = await reported(command, template(), ...more());
    expect(code).toBe(1);
    expect(junit).toContain(`<failure message="${REASON}"`);
    for (const text of [stdout, markdown]) expect(text).toContain(REASON);
    expect(stdout + junit + markdown).not.toContain("assessed Failed");
  });

  it.each([
    ["analyze", () => []],
    ["verify", () => [scratchFile("verify.json", verification)]],
  ])("does not word no data as a bad release, in %s", async (command, more) => {
    const { code, stdout, junit, markdown } = await reported(command, template("typo"), ...more());
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/Failed for lack of data: .*the query returned no series. Query: typo/),
    ]);
    expect(junit).toContain('failures="0" errors="1"');
    expect([markdown.includes("❌"), markdown]).toEqual([false, expect.stringContaining("Failed for lack of data")]);
  });

  it("is found again by the service that was judged, and by time", async () => {
    const serve = startCli(["serve", "--port", "0"]);
    const [, url] = await serve.printed(/Serving on (\S+)\n/);
    await runCli(["analyze", template(), "--url", url!]);
    const listed = async (...args: string[]) =>
      (await runCli(["list", ...args, "--url", url!])).stdout.includes(REASON);
    expect([await listed("checkout", "--since", "1h"), await listed("checkout", "--until", "1h")]).toEqual([
      true,
      false,
    ]);
    expect(await reported("get", "checkout", "--url", url!)).toMatchObject({
      code: 1,
      markdown: expect.stringContaining(REASON),
    });
    await serve.stop();
  });

  it("is an error in both reports if there was no verdict", async () => {
    const { code, junit, markdown } = await reported("chaos", "run", "no such group");
    expect([code, junit, markdown]).toEqual([
      2,
      expect.stringContaining('errors="1"'),
      expect.stringContaining("before it had a verdict"),
    ]);
  });
});

describe("saved objects", () => {
  it.each([[[]], [["--app", "web"]]])("may be one Application outside argocd, with %j", async (args) => {
    const web = application("web", B, { conditions: [{ type: "SyncError", message: "the CRD is missing" }] });
    const { code, junit } = await reported(
      "health",
      "-f",
      scratchFile("app.json", { ...web, metadata: { name: "web", namespace: "team" } }),
      ...args,
    );
    expect([code, junit]).toEqual([1, expect.stringContaining("failed its last sync: the CRD is missing")]);
  });

  it("show a Stage's Applications after its Promotion failed, and still leave it Unknown", async () => {
    const failed = stage("test");
    failed.spec.promotionTemplate.spec.steps[0].config = {
      apps: [{ name: "web" }, { name: "gone" }, { name: "${{ vars.app }}" }],
    };
    failed.status.lastPromotion.status = { phase: "Failed" };
    const web = application("web", B, { sync: { status: "OutOfSync", revision: "c".repeat(40) }, resources: [] });
    const files = [failed, web].flatMap((object) => ["-f", scratchFile("saved.json", object)]);
    const { code, stdout } = await runCli(["health", ...files, "-o", "json"]);
    const { health, applications } = JSON.parse(stdout).status;
    expect([code, health.status]).toEqual([3, "Unknown"]);
    expect(applications).toMatchObject([
      { name: "web", health: { status: "Healthy" }, deployed: [B] },
      { name: "gone", unread: "was not found in the files" },
    ]);
  });
});
