import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { succeed } from "../lab/child.ts";
import { startCli } from "../lab/cli.ts";
import { scratchFile, scratchFolder } from "../lab/folders.ts";
import { type HttpServer, startHttpServer } from "../lab/http-server.ts";
import { freePort } from "../lab/ports.ts";
import { lacks } from "../lab/programs.ts";
import { startStep } from "./runner.ts";

const gate = (schedule = "") => `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: { name: gate }
spec:
  args: [{ name: url }]
  metrics:
    - name: rate
      successCondition: result >= 0.95
      provider: { web: { url: "{{args.url}}", jsonPath: "{$.rate}" } }
      ${schedule}
`;
const ENDLESS = gate("interval: 1s");

describe.skipIf(lacks("node24"))("the GitHub Action", () => {
  let service: HttpServer;
  beforeAll(async () => {
    service = await startHttpServer(({ url }) => ({ json: { rate: Number(url.searchParams.get("rate")) } }));
  });
  afterAll(() => service.stop());

  function step(template: string, inputs: Record<string, string>, env = {}) {
    const workspace = dirname(scratchFile("my gate.yaml", template));
    const usual = { command: 'analyze "my gate.yaml"', args: `url=${service.url}/?rate=1` };
    return startStep({ ...usual, ...inputs }, { workspace, env });
  }

  it("passes a good release, with a summary and every output", async () => {
    const job = await step(gate(), {});
    const { code, stdout } = await job.main.exited;
    expect([code, stdout]).toEqual([0, expect.not.stringMatching(/^::/m)]);
    expect(Object.keys(job.outputs())).toEqual(job.declaredOutputs);
    expect(job.outputs()).toMatchObject({ verdict: "Successful", "exit-code": "0" });
    expect(job.outputs().run).toMatch(/^-\/-\/AnalysisRun\/gate\//);
    expect(readFileSync(job.outputs()["stdout-file"], "utf8")).toMatch(/^Successful/m);
    expect(await job.post().exited).toMatchObject({ code: 0, stdout: "" });
    expect(job.summary().match(/^## .*/gm)).toEqual(["## ✅ AnalysisRun `gate`: Successful"]);
  });

  it("fails a bad release, with the reason as an annotation, and takes an argument's value as text", async () => {
    const query = `?rate=0.5&note=';--url=$HOME`;
    const job = await step(gate(), { args: `\nurl=${service.url}/${query}\n\n` });
    const { code, stdout } = await job.main.exited;
    const reason = "rate was 0.5, and needs result >= 0.95";
    expect([code, job.outputs()]).toMatchObject([1, { verdict: "Failed", reason, "exit-code": "1" }]);
    expect(stdout).toContain(`::error title=podless%3A Failed::${reason}\n`);
    expect(job.summary()).toContain(reason);
    expect(service.requests.at(-1)!.url.searchParams.get("note")).toBe("';--url=$HOME");
  });

  it("gives a Verification's verdict too", async () => {
    const steps = [{ name: "errors", analysis: { templates: [{ templateName: "gate" }] } }];
    const verification = { apiVersion: "podless.dev/v1alpha1", kind: "Verification", metadata: { name: "web" } };
    const file = `${gate()}---\n${JSON.stringify({ ...verification, spec: { steps } })}`;
    const job = await step(file, { command: "podless verify 'my gate.yaml'", args: `url=${service.url}/?rate=0` });
    expect([(await job.main.exited).code, job.outputs()]).toMatchObject([
      1,
      { verdict: "Failed", reason: 'step "errors" failed: rate was 0, and needs result >= 0.95' },
    ]);
  });

  it.each([
    ["analyze", 2, "Error"],
    ["lint", 1, ""],
  ])("marks the line of a mistake that %s finds, by its path in the repository", async (command, exit, verdict) => {
    const folder = dirname(scratchFile("gate.yaml", gate("intervall: 1s")));
    const inputs = { command: `${command} gate.yaml`, "working-directory": folder };
    const job = await startStep(inputs, { workspace: dirname(folder) });
    const { code, stdout } = await job.main.exited;
    expect([code, job.outputs().verdict]).toEqual([exit, verdict]);
    expect(stdout).toMatch(/^::error file=scratch-\w+\/gate.yaml,line=10,col=7::.*intervall/m);
    expect(job.summary()).toMatch(/^## ❌[^]*intervall/);
  });

  it.each([
    [{ command: "" }, 'The input "command" is empty'],
    [{ command: "podless ", args: "" }, 'The input "command" is empty'],
    [{ command: "none" }, 'The input "args" is given, but "command" is not'],
    [{ command: "analyze gate.yaml --arg home=$HOME" }, "No shell reads the command, so $HOME would stay as it is"],
    [{ command: 'analyze "gate.yaml' }, "quoted string"],
    [{ "working-directory": "checks" }, "Is the repository checked out?"],
  ])("fails, and says why, for the inputs %o", async (inputs, message) => {
    const { code, stdout } = await (await step(gate(), inputs)).main.exited;
    expect([code, stdout]).toEqual([1, expect.stringContaining(message)]);
  });

  it("puts podless on the PATH, and without a command does no more", async () => {
    const job = await startStep({});
    expect([(await job.main.exited).code, job.summary()]).toEqual([0, ""]);
    expect(await succeed(join(job.path(), "podless"), ["eval", "result > 1", "--result", "2"])).toBe("true\n");
  });

  it("stops a local run when the job is cancelled", async () => {
    const job = await step(ENDLESS, {});
    await job.main.printed(/rate.*Successful/);
    expect((await job.main.stop("SIGINT")).code).toBe(130);
    expect(job.outputs()).toMatchObject({ verdict: "Inconclusive", "exit-code": "130" });
  });

  it("stops a run on a server, even if the runner kills the step before that is done", async () => {
    const server = `http://127.0.0.1:${await freePort()}`;
    const serve = startCli(["serve", "--port", new URL(server).port, "--data", scratchFolder("data")]);
    onTestFinished(async () => {
      await serve.stop();
    });
    await serve.printed(/Serving on/);
    let answerStop = () => {};
    const killed = new Promise<void>((resolve) => (answerStop = resolve));
    const slow = await startHttpServer(async ({ method, target, body }) => {
      if (target.endsWith("/stop")) await killed;
      const reply = await fetch(server + target, { method, body: body || undefined });
      return { status: reply.status, json: await reply.json() };
    });
    onTestFinished(() => slow.stop());

    const job = await step(ENDLESS, {}, { PODLESS_URL: slow.url });
    const [, id] = await job.main.printed(/Started (\S+)/);
    job.main.signal("SIGINT");
    await job.main.until(() => slow.requests.some(({ target }) => target.endsWith("/stop")));
    job.main.signal("SIGTERM");
    await job.main.stop("SIGKILL");
    const post = job.post();
    await post.printed(/Waiting for podless/);
    answerStop();

    expect((await post.exited).code).toBe(0);
    expect(job.summary()).toContain("`gate`: Inconclusive");
    expect(await (await fetch(`${server}/v1/runs/${id}`)).json()).toMatchObject({ status: { phase: "Inconclusive" } });
  });

  it("says that a run goes on, where the job may not stop it", async () => {
    const run = { metadata: { annotations: { "podless.dev/id": "-/-/AnalysisRun/gate/1" } }, spec: { metrics: [] } };
    const stack = await startHttpServer(({ target }) =>
      target.startsWith("/v1/runs") && !target.endsWith("/stop")
        ? { json: { ...run, kind: "AnalysisRun", status: { phase: "Running" } } }
        : { status: 403, json: { message: "Forbidden" } },
    );
    onTestFinished(() => stack.stop());
    const job = await step(
      ENDLESS,
      { command: "analyze 'my gate.yaml' --cluster -" },
      { PODLESS_URL: stack.url, AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test" },
    );
    await job.main.printed(/Started/);
    const { code, stdout } = await job.main.stop("SIGINT");
    expect([code, stdout]).toEqual([130, expect.stringMatching(/could not be stopped: .*\nThe run goes on/)]);
  });
});
