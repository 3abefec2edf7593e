import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { succeed } from "../../../lab/child.ts";
import { lacks, programPath } from "../../../lab/programs.ts";
import { generated, LAYOUTS } from "./generated.ts";
import { repository } from "./repository.ts";

type Layout = (typeof LAYOUTS)[number];

function written(seed: number, layout: Layout) {
  const [before, after] = [generated(seed, layout, "before"), generated(seed, layout, "after")];
  const repo = repository(before.files);
  return { repo, before, after, plan: repo.write(before.workloads) };
}

const objectsIn = (text: string) => parseAllDocuments(text).map((document) => document.toJS());

/** The Deployment, as the program that deploys this layout sees it. */
async function rendered(repo: ReturnType<typeof repository>, layout: Layout) {
  const run = async (program: "kubectl" | "helm", args: string[], input?: string) =>
    objectsIn(await succeed(await programPath(program), args, { cwd: repo.root, input }));
  if (layout === "plain") {
    const objects = await run("kubectl", ["annotate", "--local", "-f", "web.yaml", "seen=yes", "-o", "yaml"]);
    return objects.find(({ metadata }) => metadata.name === "web");
  }
  if (layout === "values") return (await run("helm", ["template", "chart", "-f", "values.yaml"]))[0];
  if (layout !== "release") return (await run("kubectl", ["kustomize", "prod"]))[0];
  const [, release] = await run("kubectl", ["annotate", "--local", "-f", "release.yaml", "seen=yes", "-o", "yaml"]);
  return (await run("helm", ["template", "chart", "-f", "-"], JSON.stringify(release.spec.values)))[0];
}

describe.each(LAYOUTS)("--write, in generated repositories of the layout %s", (layout) => {
  it("changes the chosen values and no other byte, and nothing the second time", () => {
    let changes = 0;
    const property = fc.property(fc.nat(), (seed) => {
      const { repo, before, after, plan } = written(seed, layout);
      expect(plan.reasons).toEqual([]);
      for (const [name, content] of Object.entries(after.files)) {
        expect(repo.bytes(name).toString("latin1")).toBe(Buffer.from(content).toString("latin1"));
      }
      expect(repo.write(before.workloads).changed).toEqual([]);
      changes += plan.changed.length;
    });
    fc.assert(property, { seed: 23, numRuns: 100 });
    expect(changes).toBeGreaterThan(200);
  });

  it.skipIf(lacks("kubectl", "helm"))("gives the expected requests to kubectl, Kustomize or Helm", async () => {
    const property = fc.asyncProperty(fc.nat(), async (seed) => {
      const { repo, after } = written(seed, layout);
      const { containers } = (await rendered(repo, layout)).spec.template.spec;
      const found = containers.map(({ name, resources: { requests } }: any) => [
        name,
        { ...requests, cpu: String(requests.cpu) },
      ]);
      expect(Object.fromEntries(found)).toEqual(after.requests);
    });
    await fc.assert(property, { seed: 23, numRuns: 10, endOnFailure: true });
  });
});
