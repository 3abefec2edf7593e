import { PREFIX } from "../../../shared/config/names.ts";
import { truncate } from "../../../shared/text.ts";
import type { IncomingPod } from "./pod.ts";

const SCALE_ANNOTATION = `${PREFIX}scale`;
const ANNOTATIONS = [SCALE_ANNOTATION, "ci-workload-autoscaler.openshift.io/scale"];

/** As Go reads a boolean. */
const TRUE = /^(1|t|T|true|True|TRUE)$/;
const FALSE = /^(0|f|F|false|False|FALSE)$/;

/** Why a pod is admitted as it came. */
export interface SkippedPod {
  readonly leftAlone: string;
  /** Whether its author should be warned. */
  readonly mistake?: boolean;
}

export function optOut({ namespace, annotations }: IncomingPod): SkippedPod | undefined {
  if (namespace === "kube-system") return { leftAlone: "no pod in kube-system is ever changed" };
  for (const name of ANNOTATIONS) {
    const value = annotations[name];
    if (value === undefined || TRUE.test(value)) continue;
    if (FALSE.test(value)) return { leftAlone: `it opts out by the annotation ${name}` };
    const stated = JSON.stringify(truncate(value, 20));
    return { leftAlone: `the annotation ${name} is ${stated}, and must be "true" or "false"`, mistake: true };
  }
  // It only stands for a pod that a kubelet already runs.
  return "kubernetes.io/config.mirror" in annotations ? { leftAlone: "it mirrors a static pod" } : undefined;
}
