import assert from "node:assert/strict";
import { podHook, releaseIn, storageObject } from "../../functions/helm-test/releases.ts";
import { ref } from "../../lab/kubernetes.ts";
import type { Cluster } from "../cluster.ts";
import { assertPhase, type Snapshot } from "../snapshot.ts";
import type { User } from "../soak.ts";

/** Stores a release with two test Pods, of which the second meets `fate`. Gives the check of its one test. */
export async function install(kube: Cluster, namespace: string, name: string, fate: "Succeeded" | "Failed") {
  const policies = ["before-hook-creation", "hook-succeeded", "hook-failed"];
  const hooks = ["Succeeded", fate].map((each, index) =>
    podHook(`${name}-${index}`, { policies, metadata: { labels: { errand: name, fate: each } } }),
  );
  const secret = { apiVersion: "v1", kind: "Secret", ...storageObject({ name, namespace, hooks }) };
  await kube.insist(async () => (await kube.get(secret)) ?? kube.create(secret));

  return async ({ only, made }: Snapshot) => {
    assertPhase(only("HelmTest", name), fate === "Failed" ? fate : "Successful");
    assert.deepEqual(
      made(name),
      hooks.map((hook) => ({ name: hook.name, isLeft: false })),
    );
    const stored = releaseIn(await kube.get(secret)).hooks.map(({ last_run }: any) => last_run?.phase);
    assert.deepEqual(stored, ["Succeeded", fate]);
  };
}

/** Installs releases in a namespace that has opted in. */
export const installer: User = {
  async prepare({ kube }) {
    await kube.patch(ref("v1", "Namespace", "shop"), { metadata: { labels: { "podless.dev/enabled": "true" } } });
  },
  everySeconds: 5,
  errand: ({ kube }, name, dice) => install(kube, "shop", name, dice.chance(0.3) ? "Failed" : "Succeeded"),
};
