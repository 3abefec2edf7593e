import type { RecommendationSpec } from "../../../shared/kinds/recommendation-run/kind.ts";
import type { RecommendationStatus } from "../../../shared/kinds/recommendation-run/status.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { pathWith } from "../address.ts";
import { Card, Facts } from "../parts/layout.tsx";
import { Time } from "../parts/time.tsx";
import { command, placeFlags } from "../rules/command.ts";
import type { View } from "./view.ts";

export const recommendationRunView: View<RecommendationSpec, RecommendationStatus> = {
  title: "Usage reading",

  Detail({ run: { id, status } }) {
    const { counts, progress } = status;
    const figures = {
      "New samples": counts.samples.toLocaleString("en"),
      Workloads: counts.workloads,
      "With enough data": counts.recommended,
      Changed: counts.changed,
      Forgotten: counts.forgotten,
      "Read up to": progress?.stage === "digesting" && <Time at={progress.from} as="ago" />,
    };
    return (
      <Card title="What it read">
        <Facts large facts={figures} />
        <a href={pathWith("/right-sizing", { cluster: keyOf(id).cluster })}>
          See requested against recommended resources →
        </a>
      </Card>
    );
  },

  repeat: (run, url) => command(["recommend", "--refresh"], placeFlags(run, url)),
};
