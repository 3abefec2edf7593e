import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { analysesInTurn } from "../functions/verification/objects.ts";
import { succeed } from "../lab/child.ts";
import { ROOT, scratchFolder } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { lacks } from "../lab/programs.ts";
import { synthesize } from "./harness/synthesize.ts";
import type { Stack } from "./harness/template.ts";
import { REHEARSAL, startRehearsal } from "./rehearsal.ts";

const RELEASE = "a8d6d9d";
/** A shallow clone and an archive do not have it. */
const lacksRelease = spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`], { cwd: ROOT }).status !== 0;

/** For each type that holds state or an address: the properties whose change makes CloudFormation replace it. */
const REPLACING: Partial<Record<string, string[]>> = {
  "AWS::ApiGatewayV2::Api": ["ProtocolType"],
  "AWS::DynamoDB::Table": ["TableName", "KeySchema", "LocalSecondaryIndexes", "ImportSourceSpecification"],
  "AWS::EKS::AccessEntry": ["ClusterName", "PrincipalArn", "Type"],
  "AWS::Events::EventBus": ["Name", "EventSourceName"],
  "AWS::IAM::Role": ["RoleName", "Path"],
  "AWS::Scheduler::ScheduleGroup": ["Name"],
  // A change to the second keeps the secret, but gives it a new value.
  "AWS::SecretsManager::Secret": ["Name", "GenerateSecretString"],
  "AWS::SQS::Queue": ["QueueName", "FifoQueue"],
};

const identities = (stacks: Stack[]) =>
  stacks.flatMap(({ name, template }) =>
    Object.entries(template.Resources).flatMap(([id, { Type, Properties = {} }]) => {
      const replacing = REPLACING[Type]?.map((key) => Properties[key]);
      return replacing ? `${name} ${Type} ${id} ${JSON.stringify(replacing)}` : [];
    }),
  );

async function buildRelease() {
  const checkout = scratchFolder("release");
  const archive = join(checkout, "release.tar");
  await succeed("git", ["archive", "--output", archive, RELEASE], { cwd: ROOT, env: process.env });
  await succeed("tar", ["-xf", archive, "-C", checkout]);
  symlinkSync(realpathSync(join(ROOT, "node_modules")), join(checkout, "node_modules"));
  await succeed("npm", ["run", "--silent", "build", "--", "functions"], { cwd: checkout, env: process.env });
  return checkout;
}

describe.skipIf(lacks(...REHEARSAL) || lacksRelease)(
  "a stack of the first release, from its example configuration",
  () => {
    it("upgrades with nothing replaced that holds state, and its runs carry on", { timeout: 400_000 }, async () => {
      const [checkout, service] = await Promise.all([buildRelease(), startHttpServer(() => ({ json: 0 }))]);
      onTestFinished(() => service.stop());
      const config = { ...parse(readFileSync(join(checkout, "podless.yaml"), "utf8")), egress: [service.url] };
      const [rehearsal, next] = await Promise.all([
        startRehearsal({ config, checkout, patience: 20 }),
        synthesize(config),
      ]);
      onTestFinished(() => rehearsal.stop());
      expect(identities(rehearsal.stacks).length).toBeGreaterThan(30);
      expect(identities(next.stacks)).toEqual(expect.arrayContaining(identities(rehearsal.stacks)));

      const analysis = (interval: string) => ({
        metrics: [
          {
            name: "errors",
            interval,
            count: 3,
            successCondition: "result == 0",
            provider: { web: { url: service.url } },
          },
        ],
      });
      const run = (name: string, spec: object) => ({
        apiVersion: "argoproj.io/v1alpha1",
        kind: "AnalysisRun",
        metadata: { name },
        spec,
      });
      const ids = [
        await rehearsal.start("-/-", run("waits-in-sqs", analysis("110s"))),
        await rehearsal.start("-/-", run("waits-in-scheduler", analysis("10m"))),
        await rehearsal.start("-/-", analysesInTurn([analysis("5m"), analysis("5m")])),
      ];
      await rehearsal.skip(5000);
      const phases = () => Promise.all(ids.map(async (id) => (await rehearsal.get(id)).status.phase));
      expect(await phases()).toEqual(["Running", "Running", "Running"]);

      await rehearsal.update(next);
      // Only the new release has this route.
      expect((await rehearsal.request("GET", "/v1/clusters/-/status")).status).toBe(200);
      await rehearsal.skip(25 * 60_000);
      expect(await phases()).toEqual(["Successful", "Successful", "Successful"]);
      expect(service.requests).toHaveLength(4 * 3);
    });
  },
);
