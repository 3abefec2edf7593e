import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";

async function serve(data = scratchFolder("data")) {
  const child = startCli(["serve", "--port", "0", "--data", data]);
  const [, url = ""] = await child.printed(/Serving on (\S+)\n/);
  return { child, url, data };
}

let metrics: HttpServer;
let held: Promise<void> | undefined;
beforeAll(async () => {
  metrics = await startHttpServer(async ({ url }) => {
    if (metrics.requests.length > 300) await held;
    return { json: url.pathname === "/bad" ? 0 : 1 };
  });
});
afterAll(() => metrics.stop());

const manifest = (name: string, metric: object, path = "/") => ({
  apiVersion: "argoproj.io/v1alpha1",
  kind: "AnalysisRun",
  metadata: { name },
  spec: {
    metrics: [
      { name: "m", successCondition: "result == 1", provider: { web: { url: metrics.url + path } }, ...metric },
    ],
  },
});
const post = async (url: string, body: object): Promise<any> =>
  (await fetch(`${url}/v1/runs/-/-/AnalysisRun`, { method: "POST", body: JSON.stringify(body) })).json();

it("is killed amid 200 runs, and after a restart they all end with exact counts", async () => {
  let release = () => undefined as unknown;
  held = new Promise((resolve) => (release = resolve));
  const first = await serve();
  const started = await Promise.all(
    Array.from({ length: 200 }, (_, index) => post(first.url, manifest(`r${index}`, { count: 4, interval: "1s" }))),
  );
  await eventually(() => metrics.requests.length >= 290);
  first.child.signal("SIGKILL");
  await first.child.exited;
  expect(metrics.requests.length, "the runs were under way").toBeLessThan(800);
  release();

  const { url, child } = await serve(first.data);
  await eventually(
    async () => ((await (await fetch(`${url}/v1/runs?phase=Successful&limit=500`)).json()) as any).items.length === 200,
  );
  const { items } = JSON.parse((await runCli(["list", "--url", url, "-o", "json"])).stdout);
  expect(items.map(({ metadata }: any) => metadata.annotations["podless.dev/id"]).sort()).toEqual(
    started.map(({ id }) => id).sort(),
  );
  for (const { id } of started) {
    const { status }: any = await (await fetch(`${url}/v1/runs/${id}`)).json();
    expect(status).toMatchObject({
      phase: "Successful",
      metricResults: [{ count: 4, successful: 4, measurements: { length: 4 } }],
    });
  }
  await child.stop();
});

describe("against podless serve", () => {
  let served: Awaited<ReturnType<typeof serve>>;
  const podless = (...args: string[]) => runCli(args, { env: { PODLESS_URL: served.url } });
  beforeAll(async () => void (served = await serve()));
  afterAll(() => served.child.stop());

  it("analyze exits by the verdict, and get finds the run by name", async () => {
    expect((await podless("analyze", scratchFile("run.json", manifest("bad", {}, "/bad")))).code).toBe(1);
    expect(await podless("get", "bad")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Failed: m was 0, and needs"),
    });
    await served.child.printed(/"detail-type":"AnalysisRun Failed"/);
  });

  it("stop ends a run as Inconclusive", async () => {
    const { id } = await post(served.url, manifest("endless", { interval: "1h" }));
    expect((await podless("stop", id)).code).toBe(0);
    await eventually(async () => (await podless("-o", "json", "get", id)).stdout.includes('"phase": "Inconclusive"'));
  });

  it("a Secret in a file is refused, since it would be stored", async () => {
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { token: "hunter2" } };
    const outcome = await podless("analyze", scratchFile("run.json", [manifest("secret", {}), secret]));
    expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot be used with --url") });
  });

  it("mistakes get one line and exit 2", async () => {
    expect(await podless("get", "nothing")).toMatchObject({
      code: 2,
      stderr: 'podless: no run is named "nothing", or judges a service of that name\n',
    });
    expect(await runCli(["list"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--url or PODLESS_URL") });
    expect(await runCli(["serve", "--port", "0", "--data", served.data])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Is another podless serve using it?"),
    });
  });

  it.each([
    [200, {}],
    [403, { host: "attacker.example" }],
    [403, { origin: "https://attacker.example" }],
    [403, { origin: "http://127.0.0.1:1" }],
    [403, { "sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors" }],
  ])("a request gets %d with the headers %j", async (status, headers) => {
    const answer = await new Promise((resolve) =>
      request(`${served.url}/v1/runs`, { headers }, (response) => resolve(response.resume().statusCode)).end(),
    );
    expect(answer).toBe(status);
  });
});
