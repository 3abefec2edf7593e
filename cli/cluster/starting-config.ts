import { stringify } from "yaml";
import type { Kubeconfig } from "../../shared/kubernetes/kubeconfig.ts";
import { accessFields } from "../../shared/config/cluster-access.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { dnsLabel } from "../../shared/config/names.ts";

type Context = Kubeconfig["contexts"][number];

interface StartingCluster {
  readonly name: string;
  readonly context: string;
  readonly eks?: ClusterConfig["eks"];
  readonly namespaces: readonly string[];
}

const EKS_ARN = /^arn:aws[\w-]*:eks:(?<region>[^:]+):(?<account>\d+):cluster\/(?<name>.+)$/;
const EKSCTL_NAME = /^(?<name>[^.]+)\.(?<region>[^.]+)\.eksctl\.io$/;

/** One for each of the kubeconfig's clusters that a context leads to, with the namespaces of all those contexts. */
export function startingClusters(kubeconfig: Kubeconfig, only?: string): StartingCluster[] {
  const isCurrent = ({ name }: Context): number => Number(name === kubeconfig["current-context"]);
  const contexts = kubeconfig.contexts
    .filter(
      ({ name }, index, all) => (only ?? name) === name && all.findIndex((other) => other.name === name) === index,
    )
    .sort((a, b) => isCurrent(b) - isCurrent(a));
  const clusters: StartingCluster[] = [];
  for (const cluster of new Set(contexts.map(({ context }) => context?.cluster))) {
    const leading = contexts.filter(({ context }) => context?.cluster === cluster);
    const [first] = leading;
    if (cluster === undefined || first === undefined) continue;
    const eks = accessFields.eks.safeParse((EKS_ARN.exec(cluster) ?? EKSCTL_NAME.exec(cluster))?.groups).data;
    const namespaces = leading.map(({ context }) => dnsLabel.safeParse(context?.namespace).data ?? "default");
    // A context that someone has named is what they call the cluster.
    const wanted = eks && first.name.endsWith(cluster) ? eks.name : first.name;
    clusters.push({ name: freeName(wanted, clusters), context: first.name, eks, namespaces: [...new Set(namespaces)] });
  }
  return clusters;
}

function freeName(wanted: string, taken: readonly StartingCluster[]): string {
  const words = wanted.toLowerCase().match(/[a-z0-9]+/g) ?? ["cluster"];
  const stem = words.join("-").slice(0, 50).replace(/-$/, "");
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (!taken.some((cluster) => cluster.name === name)) return name;
  }
}

/** The text of a `podless.yaml`. Only analysis is on, since each capability adds to the permissions that are asked for. */
export function startingConfig(clusters: readonly StartingCluster[], file?: string): string {
  const lines = clusters.flatMap(({ name, context, eks, namespaces }) => [
    `  ${inline(name)}:`,
    ...(eks ? [`    eks: ${inline({ name: eks.name, account: eks.account, region: eks.region })}`] : []),
    "    kubeconfig:",
    `      context: ${inline(context)}`,
    ...(file === undefined ? [] : [`      file: ${inline(file)}`]),
    ...(eks ? [] : [`      # secret: podless/podless/${name} # for a stack: a kubeconfig in Secrets Manager`]),
    `    namespaces: ${inline(namespaces)} # where podless may work, or ["*"]`,
    '    # egress: ["http://prometheus.monitoring:9090"] # private addresses that a deployed run may reach',
    "    analysis: {}",
  ]);
  return [
    "# Check this with `podless doctor`. A capability is on where its key is present.",
    "clusters:",
    ...lines,
    "",
  ].join("\n");
}

function inline(value: unknown): string {
  const options = { collectionStyle: "flow", blockQuote: false, doubleQuotedAsJSON: true, lineWidth: 0 } as const;
  // A context's name may be anything, and has to stay on its line.
  return typeof value === "string" && /\p{Cc}/u.test(value) ? JSON.stringify(value) : stringify(value, options).trim();
}
