export const at = (seconds: number) =>
  new Date(Date.parse("2030-01-01T00:00:00Z") + seconds * 1000).toISOString().replace(".000", "");

const templateOf = (name: string, image: string) => ({
  metadata: { labels: { app: name } },
  spec: { containers: [{ name: "main", image, readinessProbe: { tcpSocket: { port: 80 } } }] },
});

export const deploymentOf = (name: string, image: string, metadata: object = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { namespace: "shop", name, ...metadata },
  spec: { replicas: 1, selector: { matchLabels: { app: name } }, template: templateOf(name, image) },
});

/** Times are seconds after the simulation's start. */
export const exit = (from: number, to: number, exitCode = 1, reason = "Error") => ({
  terminated: { exitCode, reason, startedAt: at(from), finishedAt: at(to) },
});

/** The status of a pod with the one container "main". */
export function podStatus({
  ready = false,
  state = { running: { startedAt: at(-3600) } } as object,
  ...rest
}: any = {}) {
  return {
    phase: "Running",
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    containerStatuses: [{ name: "main", ready, restartCount: 0, state, ...rest }],
  };
}

export const crashing = (restartCount: number, lastState = exit(0, 1)) =>
  podStatus({ restartCount, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState });

export const waiting = (reason: string, message = "") => podStatus({ state: { waiting: { reason, message } } });
