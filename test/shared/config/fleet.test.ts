import { describe, expect, it } from "vitest";
import { configSchema } from "../../../shared/config/config.ts";
import { worksIn } from "../../../shared/config/lookup.ts";
import { matchNamespaces, selectorsOf, withMatches } from "../../../shared/config/namespaces.ts";
import { loadConfig } from "../../../shared/manifests/config-file.ts";
import { scratchFile } from "../../lab/folders.ts";

const load = (...lines: string[]) => loadConfig(scratchFile("podless.yaml", lines.join("\n"))).config;

describe("defaults", () => {
  it("give the same configuration as writing each cluster out", () => {
    const common = { namespaces: ["shop"], analysis: { jobs: false }, rollback: {} };
    const [a, b] = [{ eks: { name: "a" } }, { eks: { name: "b" } }];
    expect(configSchema.parse({ defaults: common, clusters: { a, b } })).toEqual(
      configSchema.parse({ clusters: { a: { ...common, ...a }, b: { ...common, ...b } } }),
    );
  });

  it("are merged with a cluster's mappings, replaced by its lists, and left out by `without`", () => {
    const { clusters } = load(
      "defaults:",
      "  eks: { name: prod }",
      "  namespaces: [shop, 2024]",
      "  analysis: { jobs: false }",
      "  helmTest: {}",
      "clusters:",
      "  plain:",
      "  own:",
      "    eks: { region: us-east-2 }",
      "    namespaces: [pay]",
      "    analysis: { credentialsNamespace: keys }",
      "    without: [helmTest]",
    );
    expect(clusters.plain).toMatchObject({ namespaces: ["shop", "2024"], helmTest: {} });
    expect(clusters.own).toMatchObject({
      eks: { name: "prod", region: "us-east-2" },
      namespaces: ["pay"],
      analysis: { jobs: false, credentialsNamespace: "keys" },
    });
    expect(clusters.own!.helmTest).toBeUndefined();
  });

  it.each([
    ["  analysys: {}", "{}", /^\S+:2:3 .*Did you mean "analysis"\?$/],
    ["  analysis: { jobs: 3 }", "{ analysis: {} }", /^\S+:2:\d+ .*analysis.jobs: must be true or false[^\n]*$/],
    ["  namespaces: [shop]", "{ namespaces: [Shop] }", /^\S+:4:\d+ .*clusters.a.namespaces\[0\]: must be a name/],
    ["  analysis: {}", "{ without: [analysys] }", /^\S+:4:\d+ .*Did you mean "analysis"/],
  ])("tell a mistake once, at the line where it is written: %s with %s", (defaults, own, message) => {
    expect(() => load("defaults:", defaults, "clusters:", `  a: ${own}`, "  b: {}")).toThrow(message);
  });

  it("are checked even when there is no cluster yet", () => {
    expect(() => load("defaults: { analysys: {} }")).toThrow('Did you mean "analysis"');
  });
});

describe("namespaces by pattern or label", () => {
  const config = configSchema.parse({
    clusters: { prod: { namespaces: ["team-*", "shop", "tier=web,env=prod", "*e-s*"] } },
  });
  const existing = [
    { name: "team-a" },
    { name: "my-team-b" },
    { name: "front", labels: { tier: "web", env: "prod" } },
    { name: "front-test", labels: { tier: "web", env: "test" } },
    { name: "kube-system", labels: { tier: "web", env: "prod" } },
  ];

  it("stand for the names that they match, after those that are listed, and never for Kubernetes' own", () => {
    const matches = matchNamespaces(selectorsOf(config.clusters.prod!), existing);
    expect(withMatches(config, "prod", matches).clusters.prod!.namespaces).toEqual(["shop", "team-a", "front"]);
  });

  it("match nothing until they have been looked up, and nothing that only a former entry matched", () => {
    expect(worksIn(config.clusters.prod!, "team-a")).toBe(false);
    expect(withMatches(config, "prod", { "old-*": ["old-a"] }).clusters.prod!.namespaces).toEqual(["shop"]);
  });

  it("never come to mean all namespaces when nothing matches", () => {
    const only = configSchema.parse({ clusters: { prod: { namespaces: ["team-*"] } } });
    expect(worksIn(withMatches(only, "prod", {}).clusters.prod!, "shop")).toBe(false);
  });

  it.each(["**", "team-?", "team in (a)", "=x", "Team-*"])("refuse %j", (entry) => {
    expect(() => load(`clusters: { prod: { namespaces: [${JSON.stringify(entry)}] } }`)).toThrow("a pattern such as");
  });
});

it.each([
  ["{ name: ci, allow: [read] }", "needs exactly one of role, github"],
  ["{ name: ci, allow: [read], github: { repository: acme/shop } }", "needs one of branch"],
  ["{ name: ci, allow: [read], github: { repository: acme/*, branch: main } }", "must be one repository"],
  ["{ name: ci, allow: [admin], cluster: a, github: { repository: a/b, tag: v* } }", "admin cannot be limited"],
])("a grant is refused: %s", (grant, message) => {
  expect(() => load(`grants: [${grant}]`)).toThrow(message);
});
