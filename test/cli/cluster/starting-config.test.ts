import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse as parseYaml } from "yaml";
import { startingClusters, startingConfig } from "../../../cli/cluster/starting-config.ts";
import { configSchema } from "../../../shared/config/config.ts";

const ARN = "arn:aws:eks:eu-west-1:012345678901:cluster/Shop_Prod";

function configFrom(contexts: [name: string, cluster: string, namespace?: string][], only?: string) {
  const kubeconfig = {
    "current-context": contexts.at(-1)?.[0],
    clusters: [],
    users: [],
    contexts: contexts.map(([name, cluster, namespace]) => ({
      name,
      context: { cluster, namespace, user: undefined },
    })),
  };
  return configSchema.parse(parseYaml(startingConfig(startingClusters(kubeconfig, only)))).clusters;
}

describe("a starting configuration", () => {
  it("knows an EKS cluster by what the AWS CLI or eksctl wrote", () => {
    const clusters = configFrom([
      [ARN, ARN],
      ["ada@dev.us-east-2.eksctl.io", "dev.us-east-2.eksctl.io", "shop"],
    ]);
    expect(clusters).toMatchObject({
      "shop-prod": {
        eks: { name: "Shop_Prod", account: "012345678901", region: "eu-west-1" },
        namespaces: ["default"],
      },
      dev: { eks: { name: "dev", region: "us-east-2" }, namespaces: ["shop"], analysis: {} },
    });
  });

  it("makes one cluster of the contexts that lead to it, by the current one", () => {
    const contexts: Parameters<typeof configFrom>[0] = [
      ["old", "kind", "shop"],
      ["other", "other"],
      ["new", "kind", "billing"],
    ];
    expect(configFrom(contexts)).toMatchObject({
      new: { kubeconfig: { context: "new" }, namespaces: ["billing", "shop"] },
      other: {},
    });
    expect(Object.keys(configFrom(contexts, "old"))).toEqual(["old"]);
  });

  it("writes twelve like clusters once, named by their Region and then their account, in under 30 lines", () => {
    const arns = ["111111111111", "222222222222", "333333333333"].flatMap((account, index) =>
      ["eu-west-1", "eu-north-1", "us-east-2", "ap-south-1"].map(
        (region) => `arn:aws:eks:${region}:${account}:cluster/${index === 0 ? "staging" : "prod"}`,
      ),
    );
    const contexts = arns.map((name) => ({ name, context: { cluster: name, namespace: undefined, user: undefined } }));
    const found = { namespaces: ["shop"], prometheus: "http://prom.monitoring:80", pools: [{ eks: "web" }], peers: [] };
    const listed = startingClusters({ clusters: [], users: [], contexts });
    const text = startingConfig(listed.map((cluster) => ({ ...cluster, found })));
    expect(text.split("\n").length).toBeLessThan(30);
    const { clusters } = configSchema.parse(parseYaml(text));
    expect(Object.keys(clusters)).toHaveLength(12);
    expect(clusters["staging-eu-north-1"]?.eks).toEqual({
      name: "staging",
      account: "111111111111",
      region: "eu-north-1",
    });
    expect(clusters["prod-us-east-2-333333333333"]).toMatchObject({ namespaces: ["default", "shop"], helmTest: {} });
    // The lines that it suggests are valid too.
    const uncommented = configSchema.parse(parseYaml(text.replace(/# (?=chaos:|podScaler:)/g, "")));
    expect(uncommented.clusters["staging-eu-west-1"]).toMatchObject({
      chaos: { dryRun: true },
      podScaler: { mode: "report" },
    });
  });

  it("is valid, and keeps each context's name, whatever that is", () => {
    const name = fc.oneof(
      fc.string({ minLength: 1, unit: "binary", maxLength: 80 }),
      fc.constantFrom("null", "123", "a: b", "a\nb", "# c", "A", "a", "---"),
    );
    const property = fc.property(fc.uniqueArray(name, { minLength: 1, maxLength: 4 }), (names) => {
      const clusters = Object.values(configFrom(names.map((one) => [one, one])));
      expect(clusters.map(({ kubeconfig }) => kubeconfig?.context).sort()).toEqual(names.toSorted());
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
