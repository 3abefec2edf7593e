import * as z from "zod";
import { listServed } from "../../shared/controller/discovery.ts";
import type { Revision } from "../../shared/helm/storage.ts";
import type { TestContext } from "./context.ts";
import { mayReach, optedInHelmReleases } from "./definition.ts";
import { latestSnapshot, plannedName, releaseLocationOf, storageNamespaceOf } from "./helm-release.ts";

/** A HelmRelease whose tests Flux runs itself. */
const testedByFlux = z.object({
  spec: z.object({ test: z.object({ enable: z.literal(true) }), suspend: z.boolean().optional() }),
  status: z
    .object({
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
      history: z.array(z.object({ version: z.number(), testHooks: z.unknown().optional() })).default([]),
    })
    .prefault({}),
});

/**
 * Returns `namespace/name` of a HelmRelease for which Flux is testing this revision, or is about to. Two tests at once
 * delete each other's hooks, and Flux may roll a good release back for that.
 */
export async function fetchPendingFluxTest(test: TestContext, revision: Revision): Promise<string | undefined> {
  const { run, context, cluster, settings } = test;
  // Discovery has already left out every release that Flux tests.
  if (run.source || revision.status !== "deployed" || revision.driver !== "secret") return undefined;
  const { resource, namespaces } = optedInHelmReleases(settings, context.config);
  const homes = namespaces.includes("*") ? [revision.namespace, test.namespace, ...namespaces] : namespaces;
  const scope = { resource, namespaces: homes.filter((home) => mayReach(settings, home, test.namespace)) };

  // Someone who may test a release need not be allowed to read HelmReleases.
  for await (const object of listServed(context, cluster, scope, { refused: new Set() })) {
    const [flux, location] = [testedByFlux.safeParse(object).data, releaseLocationOf(object)];
    if (!flux || !location || location.spec.kubeConfig) continue;
    const names = [plannedName(object, location), latestSnapshot(location)?.name];
    if (storageNamespaceOf(object, location) !== revision.namespace || !names.includes(revision.release)) continue;

    const holds = (type: string): boolean =>
      flux.status.conditions.some((each) => each.type === type && each.status === "True");
    const idle = holds("Stalled") || (flux.spec.suspend === true && !holds("Reconciling"));
    const tested = flux.status.history.some(({ version, testHooks }) => version === revision.version && testHooks);
    if (!idle && !tested) return `${object.metadata.namespace}/${object.metadata.name}`;
  }
  return undefined;
}
