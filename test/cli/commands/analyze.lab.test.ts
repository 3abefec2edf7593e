import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { BAD, GOOD, startCheckout, type Checkout } from "../../../examples/demo/checkout.ts";
import { start } from "../../lab/child.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { ROOT, scratchFile } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { lacks } from "../../lab/programs.ts";
import { startPrometheus, type Prometheus } from "../../lab/prometheus.ts";

describe.concurrent("podless analyze", () => {
  describe.skipIf(lacks("prometheus"))("with a real Prometheus that scrapes the example service", () => {
    let releases: Checkout[];
    let prometheus: Prometheus;

    beforeAll(async () => {
      releases = await Promise.all([GOOD, BAD].map((release) => startCheckout(release)));
      const scrape = Object.fromEntries(releases.map(({ url }, index) => [`checkout-${index}`, url]));
      prometheus = await startPrometheus({ scrape, scrapeInterval: "500ms" });
      await eventually(
        async () => (await prometheus.query('increase(http_requests_total{code="500"}[1m]) > 5')).length > 0,
      );
    });
    afterAll(() => Promise.all([prometheus, ...releases].map((each) => each.stop())));

    const analyze = (version: string, ...more: string[]) => {
      const args = [`version=${version}`, `prometheus=${prometheus.url}`, "interval=100ms"].flatMap((arg) => [
        "--arg",
        arg,
      ]);
      return runCli(["analyze", join(ROOT, "examples/analysis/checkout-prometheus.yaml"), ...args, ...more]);
    };

    it("passes the good release, and prints an AnalysisRun", async () => {
      const { code, stdout } = await analyze(GOOD.version, "-o", "json");
      const { kind, status } = JSON.parse(stdout);
      expect([code, kind, status.phase]).toEqual([0, "AnalysisRun", "Successful"]);
      expect(status.metricResults[0].measurements.map(({ value }: any) => value)).toEqual(["[1]", "[1]", "[1]", "[1]"]);
      expect(status.metricResults[0].metadata.ResolvedPrometheusQuery).toContain('version="v2"');
    });

    it("fails the bad one, with progress on one stream and the reason on the other", async () => {
      const { code, stdout, stderr } = await analyze(BAD.version);
      expect(code).toBe(1);
      expect(stdout).toMatch(
        /Failed: success-rate was 0\.\d+, and needs .* \(2 of 2 measurements failed; 1 is allowed\)/,
      );
      expect(stderr.match(/success-rate {2}Failed {2}\[0\.\d+\]/g)).toHaveLength(2);
    });

    it("does not pass one that has no traffic", async () => {
      const { code, stdout } = await analyze("v9", "--timeout", "1s");
      expect([code, stdout]).toEqual([3, expect.stringMatching(/^Inconclusive.*timed out after 1s/m)]);
    });
  });

  describe("with a web service", () => {
    let service: HttpServer;
    const arrivals: (() => void)[] = [];

    beforeAll(async () => {
      service = await startHttpServer(async ({ target, headers }) => {
        if (target === "/hangs") return undefined;
        if (target === "/meet") {
          await new Promise<void>((resolve) => {
            if (arrivals.push(resolve) === 3) for (const release of arrivals) release();
          });
        }
        return { json: headers.authorization ?? 1 };
      });
    });
    afterAll(() => service.stop());

    const metric = (path: string, fields: object = {}, web: object = {}) => ({
      name: path,
      successCondition: "result == 1",
      provider: { web: { url: `${service.url}/${path}`, timeoutSeconds: 600, ...web } },
      ...fields,
    });
    const file = (spec: object) =>
      scratchFile("canary.json", {
        apiVersion: "argoproj.io/v1alpha1",
        kind: "AnalysisTemplate",
        metadata: { name: "canary" },
        spec,
      });

    it("measures the metrics at the same time, and warns first of one that can never fail", async () => {
      const metrics = ["a", "b", "c"].map((name) => metric("meet", { name, failureLimit: Number(name === "c") }));
      const { code, stderr } = await runCli(["analyze", file({ metrics })]);
      expect([code, stderr]).toEqual([
        0,
        expect.stringMatching(/^\S+canary.json:1:\d+ {2}warning: metric "c" can never fail/),
      ]);
    });

    it("does not pass on Ctrl-C", async () => {
      const cli = startCli(["analyze", file({ metrics: [metric("endless", { interval: "100ms" })] }), "-o", "json"]);
      await cli.printed(/endless {2}Successful/);
      const { code, stdout } = await cli.stop("SIGINT");
      expect([code, JSON.parse(stdout).status.phase]).toEqual([130, "Inconclusive"]);
    });

    it("ends at --timeout while a measurement hangs, and does not blame the provider", async () => {
      const metrics = [metric("hangs", { consecutiveErrorLimit: 0 })];
      expect((await runCli(["analyze", file({ metrics }), "--timeout", "1s"])).code).toBe(3);
    });

    const args = [{ name: "token", valueFrom: { secretKeyRef: { name: "api", key: "token" } } }];
    const authorized = { headers: [{ key: "Authorization", value: "Bearer {{args.token}}" }] };

    it("takes a Secret from standard input, and prints its value nowhere", async () => {
      const metrics = [metric("echo", { successCondition: 'result == "Bearer {{args.token}}"' }, authorized)];
      const input = "apiVersion: v1\nkind: Secret\nmetadata: {name: api}\nstringData: {token: hunter2}";
      const { code, stdout, stderr } = await runCli(["analyze", file({ args, metrics }), "-", "-o", "yaml"], { input });
      expect([code, stdout]).toEqual([0, expect.stringContaining("Bearer *****")]);
      expect(stdout + stderr).not.toContain("hunter2");
    });

    it.each([
      ["a Secret is missing", { args }, {}, 'Secret "api" was not given as a file'],
      ["a condition does not parse", {}, { failureCondition: "result >" }, "failureCondition that cannot be evaluated"],
    ])("exits 2 with one line, and measures nothing, when %s", async (_, spec, fields, cause) => {
      const { code, stdout, stderr } = await runCli([
        "analyze",
        file({ ...spec, metrics: [metric("refused", fields)] }),
      ]);
      expect([code, stdout, stderr]).toEqual([2, "", expect.stringMatching(/^\S+canary.json:1:\d+ {2}.*\n$/)]);
      expect(stderr).toContain(cause);
      expect(service.requests.map(({ target }) => target)).not.toContain("/refused");
    });
  });

  it("passes the demo's good canary and catches its bad one", async () => {
    const { code, stdout } = await start(process.execPath, ["--import", "tsx", "examples/demo/main.ts"], { cwd: ROOT })
      .exited;
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/Successful: 2 metrics passed.*Failed: success-rate was/s),
    ]);
  });
});
