import { describe, expect, it } from "vitest";
import { manifestsFor } from "../../../cli/cluster/manifests/manifests.ts";
import { DEFINITIONS } from "../../../functions/registry.ts";
import { NODES, PODS, SECRETS, SERVICES } from "../../../shared/kubernetes/resources.ts";
import { configSchema } from "../../../shared/config/config.ts";
import type { Definition } from "../../../shared/engine/definition.ts";

const hooks = { url: "https://api.example.test/", token: "the-token" };

function printed(fields: Partial<Definition>, clusters: object = { prod: { analysis: {} } }, cluster = "prod"): any[] {
  const definition = {
    name: "fn",
    timeoutSeconds: 60,
    memoryMb: 128,
    enabled: ({ analysis }: any) => !!analysis,
    ...fields,
  };
  return manifestsFor({
    config: configSchema.parse({ instanceId: "blue", clusters }),
    definitions: [definition],
    cluster,
    hooks,
  });
}
const namesIn = (manifests: any[]) =>
  manifests.map(({ kind, metadata }) => `${kind} ${metadata.namespace ?? "-"} ${metadata.name}`);

describe("the printed RBAC", () => {
  it("gives each right only where it is asked for, with verbs merged", () => {
    const manifests = printed({
      kubernetes: () => [
        { resource: PODS, verbs: ["list"], namespaces: ["shop", "billing"] },
        { resource: PODS, verbs: ["get", "list"], namespaces: ["shop"] },
        { resource: SERVICES, subresource: "proxy", names: ["prometheus:9090"], verbs: ["get"], namespaces: ["shop"] },
        { resource: NODES, verbs: ["get"], namespaces: ["*"] },
      ],
    });
    expect(manifests.filter(({ rules }) => rules).map(({ metadata, rules }) => [metadata.namespace, rules])).toEqual([
      [
        "shop",
        [
          { apiGroups: [""], resources: ["pods"], verbs: ["get", "list"] },
          { apiGroups: [""], resources: ["services/proxy"], resourceNames: ["prometheus:9090"], verbs: ["get"] },
        ],
      ],
      ["billing", [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }]],
      [undefined, [{ apiGroups: [""], resources: ["nodes"], verbs: ["get"] }]],
    ]);
    expect(manifests.flatMap(({ subjects = [] }) => subjects.map(({ name }: any) => name))).toEqual(
      Array(3).fill("podless:blue:fn"),
    );
  });

  it("never turns no names into all names", () => {
    const kubernetes = () => [{ resource: SECRETS, verbs: ["get"], names: [], namespaces: ["shop"] }] as const;
    expect(printed({ kubernetes }, { prod: { kubeconfig: { secret: "prod" }, analysis: {} } })).toEqual([]);
  });

  it("puts a right that is for another cluster into that cluster, with its login", () => {
    const kubernetes = () => [{ resource: PODS, verbs: ["get"], cluster: "hub", namespaces: ["argocd"] }] as const;
    const clusters = { prod: { analysis: {} }, hub: { kubeconfig: { secret: "hub" } } };
    expect(printed({ kubernetes }, clusters)).toEqual([]);
    expect(namesIn(printed({ kubernetes }, clusters, "hub"))).toEqual([
      "Namespace - podless",
      "ServiceAccount podless blue",
      "ClusterRole - podless:blue",
      "ClusterRoleBinding - podless:blue",
      "Role argocd podless:blue:fn",
      "RoleBinding argocd podless:blue:fn",
    ]);
  });

  it("is empty where no capability is on, and holds no token where one is", () => {
    const config = configSchema.parse({ clusters: { off: { kubeconfig: { secret: "off" } }, on: { analysis: {} } } });
    expect(manifestsFor({ config, definitions: DEFINITIONS, cluster: "off", hooks })).toEqual([]);
    const text = (parts?: ["rbac"]) =>
      JSON.stringify(manifestsFor({ config, definitions: DEFINITIONS, cluster: "on", hooks }, parts));
    expect(text()).toContain(hooks.token);
    expect(text(["rbac"])).not.toContain(hooks.token);
  });
});

describe("the change feed's webhook", () => {
  it("can neither refuse a write nor hold it for long", () => {
    const watch = { resource: PODS, namespaces: ["shop"] };
    expect(printed({ watches: () => [watch, watch] })[0].webhooks).toMatchObject([
      {
        clientConfig: { url: "https://api.example.test/hooks/prod/the-token/changes" },
        failurePolicy: "Ignore",
        timeoutSeconds: 2,
        rules: [{ resources: ["pods"] }],
      },
      { name: "ping.changes.podless.dev", failurePolicy: "Ignore", matchConditions: [{ name: "a-dry-run" }] },
    ]);
  });

  it("is never sent Secrets", () => {
    expect(printed({ watches: () => [{ resource: SECRETS, namespaces: ["*"] }] })).toEqual([]);
  });
});
