import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { scratchFile } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { freePort } from "../../lab/ports.ts";

describe("notifications from the command line", () => {
  let server: HttpServer;
  let template: string;
  let config: string;
  const posts = () => server.requests.filter(({ method }) => method === "POST").map(({ body }) => body);
  const env = (path = "/hook") => ({ env: { HOOK: server.url + path } });

  beforeAll(async () => {
    server = await startHttpServer(({ target }) =>
      target === "/gone" ? { status: 404, body: "no_service" } : { json: 0 },
    );
    const metrics = [{ name: "up", successCondition: "result == 1", provider: { web: { url: server.url } } }];
    template = scratchFile("gate.json", {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "AnalysisTemplate",
      metadata: { name: "gate" },
      spec: { metrics },
    });
    config = scratchFile("podless.yaml", "notifications:\n  - name: chat\n    slack: { url: { env: HOOK } }\n");
  });
  beforeEach(() => void server.requests.splice(0));
  afterAll(() => server.stop());

  it("are sent only with --notify, and name no run that is gone by then", async () => {
    expect(await runCli(["analyze", template, "--config", config], env())).toMatchObject({ code: 1 });
    expect(posts()).toEqual([]);
    const { code, stderr } = await runCli(["analyze", template, "--config", config, "--notify"], env());
    expect([code, stderr]).toEqual([1, expect.stringContaining("Notified chat: Slack accepted the message")]);
    expect(posts()).toEqual([expect.stringContaining("Analysis of gate failed")]);
    expect(posts()[0]).not.toContain("podless get");
  });

  it("do not change the verdict when they fail", async () => {
    const { code, stderr } = await runCli(["analyze", template, "--config", config, "--notify"], env("/gone"));
    expect([code, stderr]).toEqual([1, expect.stringContaining("Did not notify chat: Slack answered 404: no_service")]);
  });

  it("keep serve from starting if a target's variable is not set", async () => {
    const { code, stderr } = await runCli(["serve", "--port=0", "--config", config]);
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/"chat" needs the environment variable \w+, which is not set/),
    ]);
  });

  it("are sent by serve", async () => {
    const port = String(await freePort());
    const serve = startCli(["serve", "--port", port, "--config", config], env());
    await serve.printed(/Serving on/);
    await runCli(["analyze", template, "--url", `http://127.0.0.1:${port}`]);
    await eventually(() => posts().length > 0);
    await serve.stop();
    expect(posts()).toEqual([expect.stringContaining("podless get -/-/AnalysisRun/gate/")]);
  });

  it.each([
    ["chat", "/hook", 0, "Slack accepted the message"],
    ["chat", "/gone", 4, "Slack answered 404: no_service"],
    ["chta", "/hook", 2, 'no notification target "chta". Did you mean "chat"?'],
  ])("are tried by notify test %s, at %s", async (name, path, exit, text) => {
    const { code, stdout, stderr } = await runCli(["notify", "test", name, "--config", config], env(path));
    expect([code, stdout + stderr]).toEqual([exit, expect.stringContaining(text)]);
  });
});
