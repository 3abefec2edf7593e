import type { VNode } from "preact";
import type { WorkloadHealthSpec } from "../../../shared/kinds/workload-health/kind.ts";
import type { WorkloadHealthStatus, WorkloadState } from "../../../shared/kinds/workload-health/status.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { Log, LongText } from "../parts/text.tsx";
import { command, placeFlags } from "../rules/command.ts";
import type { View } from "./view.ts";

export const workloadHealthView: View<WorkloadHealthSpec, WorkloadHealthStatus> = {
  title: "Workload health",

  Detail({ run: { spec, status } }) {
    const { workloads = [], failure, health, warnings = [], judged } = status;
    const notes = [...(health?.issues?.slice(1) ?? []), ...warnings];
    const facts = {
      Revision: judged?.revision,
      "Wanted image": spec.image && <LongText text={spec.image} most={80} />,
      "Stable for": spec.stableFor,
    };
    return (
      <>
        {failure && (
          <Card title="Failing pod">
            <Facts facts={{ Pod: failure.pod, Container: failure.container }} />
            {failure.event && <LongText text={failure.event} />}
            {failure.log !== undefined && <Log text={failure.log} />}
          </Card>
        )}
        <Card title="Workloads">
          <Facts facts={facts} />
          {workloads.length === 0 && <p class="muted">No workload has been judged.</p>}
          <ol class="rows">
            {workloads.map((one) => (
              <Workload key={`${one.namespace}/${one.type}/${one.name}`} workload={one} />
            ))}
          </ol>
        </Card>
        {notes.length > 0 && (
          <Card title="Other issues">
            {notes.map((note) => (
              <LongText key={note} text={note} />
            ))}
          </Card>
        )}
      </>
    );
  },

  repeat(run, url) {
    const { workload, image, revision, stableFor, wait } = run.spec;
    const flags = { "--image": image, "--revision": revision, "--stable-for": stableFor, "--timeout": wait };
    return command(["health", workload], { ...flags, ...placeFlags(run, url) });
  },
};

function Workload({ workload }: { workload: WorkloadState }): VNode {
  const { type, namespace, name, status, revision, images, replicas } = workload;
  const facts = {
    Revision: revision,
    Updated: `${replicas.updated} of ${replicas.desired}`,
    Available: replicas.available,
    Old: replicas.old,
  };
  return (
    <li>
      <div class="row">
        <Badge state={status} />
        <span>
          <strong>
            {type}/{name}
          </strong>{" "}
          <span class="muted">in {namespace}</span>
        </span>
      </div>
      <LongText text={images.join(", ")} />
      <Facts facts={facts} />
    </li>
  );
}
