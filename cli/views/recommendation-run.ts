import type { RecommendationSpec } from "../../shared/kinds/recommendation-run/kind.ts";
import type { RecommendationStatus } from "../../shared/kinds/recommendation-run/status.ts";
import type { View } from "./view.ts";

export const recommendationRunView: View<RecommendationSpec, RecommendationStatus> = {
  frame({ status }) {
    const { samples, changed, forgotten } = status.counts;
    const counted = `${samples.toLocaleString("en")} new samples; workloads changed: ${changed}, forgotten: ${forgotten}`;
    return [...activity(status), counted];
  },
  news({ status }, before) {
    const earlier = before ? activity(before.status) : [];
    return activity(status).filter((line) => !earlier.includes(line));
  },
};

function activity({ progress }: RecommendationStatus): string[] {
  if (progress?.stage !== "digesting") return progress ? ["Working out recommendations"] : [];
  const [since, until] = [Date.parse(progress.since), Date.parse(progress.until)];
  const percent = Math.floor((100 * (Date.parse(progress.from) - since)) / (until - since));
  return [`Reading usage since ${progress.since.slice(0, 16).replace("T", " ")} UTC: ${percent}%`];
}
