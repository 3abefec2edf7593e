/** Argo's controller leaves an AnalysisRun alone if this label is not its own instance's. With our id, it is ours. */
export const INSTANCE_LABEL = "argo-rollouts.argoproj.io/controller-instance-id";
