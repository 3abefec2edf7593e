import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
import { isVerdict } from "../../../../shared/kinds/run.ts";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../../../shared/kubernetes/resources.ts";
import type { FakeCluster } from "../../../simulation/fake-cluster.ts";
import type { Simulation } from "../../../simulation/simulation.ts";

const REVISION = "rollout.argoproj.io/revision";
const CHECKOUT = { namespace: "shop", name: "checkout" };

/**
 * Argo's controller for one canary, whose step 1 is an analysis, with the habits that `test/peers` shows in the real one:
 * - It looks only when the Rollout changes, or a run that has no instance label.
 * - It fetches a labelled run by the name in the Rollout's status, and takes a failed fetch for no run.
 * - It takes up an unfinished run of the name that it wants, even a terminated one, and otherwise counts the name up.
 * - An abort terminates the run, but a new revision only drops its name.
 */
export function playArgo(sim: Simulation, cluster: FakeCluster, specFor: (revision: number) => object) {
  const { apiVersion, kind, metadata } = cluster.put(ROLLOUTS, {
    metadata: { ...CHECKOUT, annotations: { [REVISION]: "2" } },
    status: { stableRS: "hash-1", currentStepIndex: 1 },
  });
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const rollout = () => cluster.peek(ROLLOUTS, CHECKOUT);
  const revision = () => Number(rollout().metadata.annotations[REVISION]);
  const setStatus = (status: object) => cluster.edit(ROLLOUTS, CHECKOUT, { status });
  const naming = (name?: string) => ({ canary: { currentStepAnalysisRunStatus: name ? { name } : null } });
  const peek = (name: string) => cluster.peek(ANALYSIS_RUNS, { namespace: "shop", name });
  const argo = {
    /** Each revision that was promoted, with the run whose pass did it. */
    promoted: [] as { revision: number; run: any }[],
    /** Whether its next fetch of a run fails. */
    fetchFails: () => false,
    status: () => rollout().status,
    abort: () => setStatus({ abort: true }),
    retry: () => setStatus({ abort: false }),
    deploy: () =>
      cluster.edit(ROLLOUTS, CHECKOUT, {
        metadata: { annotations: { [REVISION]: `${revision() + 1}` } },
        status: { abort: false, currentStepIndex: 1, ...naming() },
      }),
  };

  function createOrTakeUp() {
    const base = `checkout-${revision()}-1`;
    for (let collisions = 0; ; collisions++) {
      const name = collisions === 0 ? base : `${base}.${collisions}`;
      if (isVerdict(peek(name)?.status?.phase)) continue;
      if (peek(name)) return name;
      const labels = {
        [INSTANCE_LABEL]: "podless",
        "rollouts-pod-template-hash": `hash-${revision()}`,
        "rollout-type": "Step",
        "step-index": "1",
      };
      const annotations = { [REVISION]: `${revision()}` };
      cluster.put(ANALYSIS_RUNS, {
        metadata: { namespace: "shop", name, labels, annotations, ownerReferences },
        spec: specFor(revision()),
      });
      return name;
    }
  }

  function reconcile() {
    const { stableRS, abort, canary } = argo.status();
    if (stableRS === `hash-${revision()}`) return;
    const name = canary?.currentStepAnalysisRunStatus?.name;
    const named = name && peek(name);
    const run = named && (!named.metadata.labels[INSTANCE_LABEL] || !argo.fetchFails()) ? named : undefined;
    const phase = run?.status?.phase;
    if (abort) {
      if (run && !isVerdict(phase)) cluster.edit(ANALYSIS_RUNS, run.metadata, { spec: { terminate: true } });
      setStatus({ currentStepIndex: 0, ...naming() });
    } else if (!run) {
      setStatus({ currentStepIndex: 1, ...naming(createOrTakeUp()) });
    } else if (phase === "Successful") {
      argo.promoted.push({ revision: revision(), run });
      setStatus({ stableRS: `hash-${revision()}`, currentStepIndex: 2, ...naming() });
    } else if (phase === "Failed" || phase === "Error") {
      setStatus({ abort: true });
    }
  }

  cluster.observers.push(({ resource, after }) => {
    const isWatched = resource === ANALYSIS_RUNS && after && !after.metadata.labels?.[INSTANCE_LABEL];
    if (resource === ROLLOUTS || isWatched) sim.after(20, reconcile);
  });
  reconcile();
  return argo;
}
