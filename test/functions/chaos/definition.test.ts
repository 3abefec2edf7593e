import { describe, expect, it } from "vitest";
import { chaosDefinition } from "../../../functions/chaos/definition.ts";
import { rightsIn } from "../../../shared/engine/definition.ts";
import { configSchema } from "../../../shared/config/config.ts";

function configOf(dryRun: boolean) {
  const groups = [
    { eks: "managed" },
    { autoScalingGroup: "own" },
    { karpenter: "default" },
    { clusterApi: "capi/md", managementCluster: "hub" },
  ];
  return configSchema.parse({ clusters: { hub: {}, prod: { eks: { name: "prod-1" }, chaos: { dryRun, groups } } } });
}

describe("the chaos function's rights", () => {
  it("let it terminate only in groups that carry the cluster's tag", () => {
    const rights = chaosDefinition.clusterAws!(configOf(false).clusters.prod!);
    expect(rights.filter(({ actions }) => !actions.every((action) => action.includes(":Describe")))).toMatchObject([
      { conditions: { StringEquals: { "aws:ResourceTag/eks:cluster-name": "prod-1" } } },
      {
        resources: [expect.stringMatching(/:autoScalingGroupName\/own$/)],
        conditions: { StringEquals: { "aws:ResourceTag/kubernetes.io/cluster/prod-1": "owned" } },
      },
    ]);
  });

  it("change nothing anywhere while dryRun is on", () => {
    const config = configOf(true);
    const verbs = ["prod", "hub"].flatMap((name) =>
      rightsIn(config, chaosDefinition, name).flatMap((right) => right.verbs),
    );
    expect(new Set(verbs)).toEqual(new Set(["get", "list"]));
    expect(
      chaosDefinition.clusterAws!(config.clusters.prod!)
        .flatMap(({ actions }) => actions)
        .join(),
    ).not.toContain("Terminate");
  });

  const LEASE = ["podless: patch leases", "podless: create leases"];
  const NODE_DRAIN = ["*: patch nodes", "*: create pods/eviction"];
  it.each([
    [{ karpenter: "a" }, [...NODE_DRAIN, "*: delete nodeclaims"]],
    [{ karpenter: "a", fault: "terminate" }, [...NODE_DRAIN, "*: delete pods", "*: delete nodeclaims"]],
    [{ pods: "shop/deploy/web" }, ["shop: create pods/eviction"]],
    [{ zone: "eu-west-1a" }, NODE_DRAIN],
  ])("to change anything are only what the group %j needs", (group, expected) => {
    const chaos = { dryRun: false, deckhouse: false, groups: [group] };
    const changes = rightsIn(configSchema.parse({ clusters: { prod: { chaos } } }), chaosDefinition, "prod").flatMap(
      ({ resource, subresource, verbs, namespaces }) =>
        verbs
          .filter((verb) => verb !== "get" && verb !== "list")
          .map((verb) => `${namespaces.join()}: ${verb} ${resource.plural}${subresource ? `/${subresource}` : ""}`),
    );
    expect(changes).toEqual([...LEASE, ...expected]);
  });

  it("reach only the Machines' namespace in a management cluster", () => {
    const rights = rightsIn(configOf(false), chaosDefinition, "hub");
    expect(rights.map(({ resource, namespaces }) => `${namespaces.join()}/${resource.plural}`)).toEqual([
      "capi/machinedeployments",
      "capi/clusters",
      "capi/machines",
      "capi/machinedrainrules",
    ]);
  });
});
