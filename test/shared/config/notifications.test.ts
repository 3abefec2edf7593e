import { describe, expect, it } from "vitest";
import { checkConfig } from "../../../infra/check-config.ts";

const slack = { url: { secret: "podless/slack" } };

describe("a notification target", () => {
  it.each([
    [{}, "needs exactly one of slack, teams, sns, webhook, github"],
    [{ slack, teams: slack }, "needs exactly one of"],
    [{ slack: { url: "hooks.example.com/s3cr3t" } }, "slack.url: must be a URL that starts with https://"],
    [{ slack: { url: { secrets: "x" } } }, 'unknown field "secrets". Did you mean "secret"?'],
    [{ slack: { url: { env: "HOOK" } } }, "slack.url.env: a function has none of your environment"],
    [{ sns: { topic: "verdicts" } }, "must be the ARN of an SNS topic"],
    [{ github: { repository: "acme/shop", token: "s3cr3t" } }, "would do nothing"],
    [{ github: { repository: "shop", token: "s3cr3t", status: true } }, 'must be "owner/name"'],
    [{ slack, match: { cluster: ["prdo"] } }, 'there is no cluster "prdo". Did you mean "prod"?'],
    [{ slack, match: { kind: ["verification"] } }, 'Did you mean "Verification"?'],
    [{ slack, match: { phase: ["Failure"] } }, "must be one of Successful, Failed"],
    [{ slack, name: "first" }, "is the name of an earlier target too"],
  ])("%j is refused at synthesis, with no credential in the message", (target, message) => {
    const notifications = [
      { name: "first", slack },
      { name: "second", ...target },
    ] as any;
    const check = () =>
      checkConfig({ notifications, clusters: { prod: { eks: { name: "prod" }, namespaces: ["*"] } } }, []);
    expect(check).toThrow(message);
    expect(check).not.toThrow("s3cr3t");
  });
});
