import { isVerdict } from "../../shared/kinds/run.ts";
import { eventually } from "../lab/eventually.ts";
import type { Serve } from "../peers/serve.ts";
import { BUSYBOX } from "./cluster.ts";

export const PATIENCE = { timeoutMs: 280_000 };

export const SERVE = "exec httpd -f -p 8080";

/** A container that runs a script, and is Ready once that listens on its port. */
export const running = (script = SERVE) => ({
  command: ["sh", "-c", script],
  readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 2, timeoutSeconds: 30 },
  volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
});

export function workloadOf(name: string, options: any = {}) {
  const {
    kind = "Deployment",
    namespace = "shop",
    gate = "usual",
    version = "1",
    container,
    volumes = [],
    spec,
  } = options;
  return {
    apiVersion: kind === "Rollout" ? "argoproj.io/v1alpha1" : "apps/v1",
    kind,
    metadata: { name, namespace, labels: { gate } },
    spec: {
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name, version } },
        spec: {
          terminationGracePeriodSeconds: 0,
          containers: [{ name: "main", image: BUSYBOX, ...running(), ...container }],
          volumes: [{ name: "tmp", emptyDir: {} }, ...volumes],
        },
      },
      ...spec,
    },
  };
}

/** A trigger for the workloads with the label `gate: NAME`, which rolls back what fails. */
export function gateOf(name: string, { health = {}, timeout = "4m", rollback = {} } = {}) {
  const workload = "{{args.workload}}";
  const steps = [{ name: "rolled-out", health: { workload, ...health }, timeout }];
  return {
    name,
    workloads: { selector: { gate: name } },
    spec: { steps, onFailure: { rollback: { workload, ...rollback } } },
  };
}

export async function fetchRun(serve: Serve, id: string): Promise<any> {
  return (await fetch(`${serve.url}/v1/runs/${id}`)).json();
}

/** The last event of the Verification of one revision. It does not ask the API, which many tests at once would load. */
export function verdictOf(serve: Serve, name: string, revision: number) {
  const isLast = ({ detail }: any) =>
    detail.kind === "Verification" &&
    detail.name === name &&
    detail.revision === `${revision}` &&
    isVerdict(detail.phase);
  return eventually(() => serve.events().find(isLast)?.detail ?? false, {
    ...PATIENCE,
    what: `revision ${revision} of ${name}`,
  });
}
