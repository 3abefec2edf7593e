import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { guardTemplate } from "../../functions/chaos/objects.ts";
import { CLUSTER, startShop, stepPhases, TURNS, type Shop } from "../../functions/verification/lab.ts";
import { ERRORS, jobHook, SMOKE, verification } from "../../functions/verification/objects.ts";
import type { Child } from "../../lab/child.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventsIn } from "../../lab/events.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";

describe.skipIf(lacks("kubernetes"))("podless verify, on a real API server with only the generated RBAC", () => {
  let kube: Kubernetes;
  let shop: Shop;
  let serve: Child;
  let url: string;
  let config: string;

  beforeAll(async () => {
    [kube, shop] = await Promise.all([startKubernetes(CLUSTER), startShop()]);
    const functions = ["verification", "analysis", "stage-health", "helm-test", "chaos"];
    const { file } = kube.kubeconfigFor(
      "podless",
      functions.map((name) => `podless:podless:${name}`),
    );
    const prod = { eks: { name: "prod" }, kubeconfig: { file }, ...shop.settings };
    config = scratchFile("podless.yaml", { clusters: { prod } });
    await kube.apply((await runCli(["manifests", "prod", "--only", "rbac", "--config", config])).stdout);
    serve = startCli(["serve", "--port", "0", "--config", config]);
    url = (await serve.printed(/Serving on (\S+)\n/))[1]!;
  });
  afterAll(() => Promise.all([serve.stop(), kube.stop(), shop.stop()]));

  it.each(TURNS)("a release that fails at %s has one final event", async (flaw, message, phases) => {
    const { manifest, play } = await shop.release(kube, flaw);
    const verify = startCli(["verify", "-", "--url", url, "--cluster", "prod", "-o", "json"], {
      input: JSON.stringify(manifest),
    });
    await verify.until(() => play().then(() => verify.output.stdout !== ""));
    const { code, stdout } = await verify.exited;

    const { metadata, status } = JSON.parse(stdout);
    const id = metadata.annotations["podless.dev/id"];
    expect([status.message, stepPhases(status)]).toEqual([expect.stringMatching(message), phases]);
    expect(code).toBe(flaw === "no step" ? 0 : 1);
    const events = () => eventsIn(serve.output.stdout).filter(({ detail }) => detail.runId === id);
    await serve.until(() => events().length > 0);
    expect(events()).toHaveLength(1);
    expect(await kube.calls({ forbiddenByRbac: true })).toEqual([]);
  });

  describe("a chart that Argo CD rendered", () => {
    const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } };
    const hook = JSON.parse(jobHook("rendered").manifest);
    hook.metadata.annotations = { "helm.sh/hook": "test", "helm.sh/hook-delete-policy": "hook-succeeded" };
    const naming = (...objects: object[]) => {
      const helmTest = { release: "rendered", namespace: "shop", files: [scratchFile("chart.yaml", objects)] };
      return scratchFile("verification.yaml", verification({ steps: [{ name: "smoke", helmTest }] }));
    };

    it("is tested from its hooks, which are stored only by consent and are not printed", async () => {
      const { play } = await shop.release(kube, "errors");
      const args = ["verify", naming(settings, hook), "--url", url, "--cluster", "prod", "-o", "json"];
      expect(await runCli(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--store-manifests") });
      const verify = startCli([...args, "--store-manifests"]);
      await verify.until(() => play().then(() => verify.output.stdout !== ""));
      expect(await verify.exited).toMatchObject({ code: 0, stdout: expect.not.stringContaining("helm.sh/hook") });
    });

    it("is refused if it has no test hook", async () => {
      const { code, stderr } = await runCli(["verify", naming(settings), "--config", config]);
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(/chart.yaml:1:1 .*no test hook/) });
    });
  });

  it.each([
    [{ name: "later", analysis: { templates: [{ templateName: "eror-rate" }] } }, /"eror-rate".*step "later"/],
    [{ name: "later", chaos: { group: "sturdi" } }, /"sturdi".*step "later"/],
  ])("a mistake in the last step is found before the first starts: %j", async (last, message) => {
    await kube.forgetCalls();
    const file = scratchFile("verification.yaml", verification({ steps: [SMOKE, last] }));
    const { code, stderr } = await runCli(["verify", file, "--config", config]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) });
    expect(await kube.calls({ user: "podless", verb: "create" })).toEqual([]);
  });
});

describe("podless verify, with analysis steps alone", () => {
  const HOSTILE = '<b>&"]]> ``` | [link](http://evil.invalid) \u001b[2J';
  let service: HttpServer;
  let replies: unknown[] = [];
  beforeAll(async () => {
    service = await startHttpServer(() => ({ json: { errors: replies.shift() ?? 0 } }));
  });
  afterAll(() => service.stop());

  const files = (metric: object = {}, steps: object[] = [ERRORS]) => [
    scratchFile("verification.yaml", verification({ steps })),
    scratchFile("template.yaml", {
      ...guardTemplate("error-rate", service.url, metric),
      metadata: { name: "error-rate" },
    }),
  ];
  const twoClusters = () => {
    const cluster = { kubeconfig: { file: "unused" }, namespaces: ["shop"], analysis: {} };
    return ["--config", scratchFile("podless.yaml", { clusters: { east: cluster, west: cluster } })];
  };

  async function withReports(args: string[]) {
    const [junit, markdown] = ["junit.xml", "summary.md"].map((name) => join(scratchFolder(), name));
    const outcome = await runCli(["verify", ...args, "--junit", junit!, "--markdown", markdown!]);
    return { ...outcome, junit: readFileSync(junit!, "utf8"), markdown: readFileSync(markdown!, "utf8") };
  }

  it("needs no cluster, and writes both reports", async () => {
    const { code, stdout, junit, markdown } = await withReports(files());
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("1 step passed") });
    expect(junit).toMatch(/tests="1" failures="0" errors="0"/);
    expect(markdown).toMatch(/^## ✅ Verification `checkout`: Successful/);
  });

  it("keeps a provider's text as text", async () => {
    replies = [HOSTILE];
    const metric = { successCondition: "asFloat(result) == 0", consecutiveErrorLimit: 0 };
    const { code, stdout, junit, markdown } = await withReports(files(metric));
    expect(code).toBe(4);
    expect(junit).toContain("&lt;b&gt;&amp;");
    expect(markdown).toContain("<b>");
    expect(markdown.replace(/^(`{3,}).*\n[^]*?^\1$/gm, "")).not.toMatch(/<b>|evil/);
    expect(stdout + junit + markdown).not.toContain("\u001b");
  });

  it("runs on each cluster, and the worst verdict counts", async () => {
    replies = [0, 3];
    const clusters = ["--cluster", "east", "--cluster", "west"];
    const { code, junit, markdown } = await withReports([...files(), ...twoClusters(), ...clusters]);
    expect(code).toBe(1);
    expect(junit.match(/<testsuite name="\w+/g)).toEqual(['<testsuite name="east', '<testsuite name="west']);
    expect(markdown.match(/^#+ [✅❌]/gmu)!.sort()).toEqual(["## ❌", "### ✅", "### ❌"]);
  });

  it("refuses by name a step whose capability is off, and leaves no report of a pass", async () => {
    const before = service.requests.length;
    const { code, stderr, junit, markdown } = await withReports([
      ...files({}, [ERRORS, SMOKE]),
      ...twoClusters(),
      "--cluster",
      "east",
    ]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(/helmTest.*step "smoke"/) });
    expect(service.requests).toHaveLength(before);
    expect(junit).toContain('errors="1"');
    expect(markdown).toContain("Error");
  });

  it("gives no pass on a timeout or on Ctrl-C", async () => {
    const endless = files({ interval: "1s", count: 100 });
    expect((await runCli(["verify", ...endless, "--timeout", "1s"])).code).toBe(3);
    const verify = startCli(["verify", ...endless]);
    await verify.printed(/errors: started/);
    expect((await verify.stop("SIGINT")).code).toBe(130);
  });
});
