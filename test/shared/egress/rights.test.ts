import { describe, expect, it } from "vitest";
import { configSchema } from "../../../shared/config/config.ts";
import { egressAwsRights, egressKubernetesRights } from "../../../shared/egress/rights.ts";
import { parse } from "../../../shared/base/validation.ts";

const configWith = (...egress: unknown[]) =>
  parse(configSchema, { clusters: { prod: { namespaces: ["shop"], egress } } });
const AMP = "https://aps-workspaces.eu-west-1.amazonaws.com";
const roleArn = "arn:aws:iam::222222222222:role/metrics";

describe("an egress list", () => {
  it("gives the right to proxy to each Service in it, by name and port, and to nothing else", () => {
    const { clusters } = configWith(
      "http://prometheus.monitoring:9090",
      "https://status",
      "http://thanos.internal",
      AMP,
    );
    expect(egressKubernetesRights(clusters.prod!)).toMatchObject([
      { subresource: "proxy", names: ["prometheus:9090"], namespaces: ["monitoring"] },
      { subresource: "proxy", names: ["https:status:443"], namespaces: ["shop"] },
    ]);
  });

  it("gives no right in AWS unless it names AWS", () => {
    expect(egressAwsRights(configWith("http://prometheus.monitoring:9090", `${AMP}.example.com`))).toEqual([]);
  });

  it("gives the right to query one workspace, or one Region's CloudWatch", () => {
    expect(egressAwsRights(configWith(`${AMP}/workspaces/ws-1`, "https://monitoring.us-east-2.amazonaws.com"))).toEqual(
      [
        { actions: ["aps:QueryMetrics"], resources: ["arn:${partition}:aps:eu-west-1:${account}:workspace/ws-1"] },
        expect.objectContaining({
          actions: ["cloudwatch:GetMetricData"],
          conditions: { StringEquals: { "aws:RequestedRegion": ["us-east-2"] } },
        }),
      ],
    );
    expect(egressAwsRights(configWith(AMP))[0]!.wildcardReason).toContain("without naming a workspace");
  });

  it("gives only the right to assume a role, where it names one", () => {
    expect(egressAwsRights(configWith({ url: AMP, sigv4: { roleArn } }))).toEqual([
      { actions: ["sts:AssumeRole"], resources: [roleArn] },
    ]);
  });

  it.each([
    ["prometheus.monitoring:9090", "egress[0]: must be a URL such as"],
    ["https://*.example.com", "egress[0]: must be a URL such as"],
    ["http://me:secret@example.com", "egress[0]: must be a URL such as"],
    ["http://example.com:99999", "egress[0]: is not a valid address"],
    [{ url: AMP, sigV4: {} }, 'Did you mean "sigv4"?'],
    [{ url: AMP, sigv4: { roleArn: "arn:aws:iam::222222222222:role/*" } }, "must be the ARN of one IAM role"],
  ])("may not hold %j", (entry, message) => expect(() => configWith(entry)).toThrow(message));
});
