import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { Kubeconfig } from "../../shared/kubernetes/kubeconfig.ts";
import { accessFields } from "../../shared/config/cluster-access.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { DEFAULT_ARGO_CD_NAMESPACE } from "../../shared/config/lookup.ts";
import { dnsLabel } from "../../shared/config/names.ts";
import { DEFAULT_CAPABILITIES } from "../configuration.ts";
import type { Survey } from "./survey.ts";

type Context = Kubeconfig["contexts"][number];

export interface StartingCluster {
  readonly name: string;
  readonly context: string;
  readonly eks?: ClusterConfig["eks"];
  /** Whether the cluster's ARN leads to this very context, so that the configuration need not name it. */
  readonly isFoundByArn: boolean;
  readonly namespaces: readonly string[];
  /** Absent if the cluster was not looked at. */
  readonly found?: Survey;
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
    const sameArn = kubeconfig.contexts.find(({ context }) => context?.cluster === cluster);
    const isFoundByArn = eks?.account !== undefined && sameArn === first;
    clusters.push({
      name: labelOf(wanted),
      context: first.name,
      eks,
      isFoundByArn,
      namespaces: [...new Set(namespaces)],
    });
  }
  const named = toldApart(toldApart(clusters, "region"), "account");
  const taken = new Set<string>();
  return named.map((cluster) => {
    let { name } = cluster;
    for (let count = 2; taken.has(name); count++) name = `${cluster.name}-${count}`;
    taken.add(name);
    return { ...cluster, name };
  });
}

function labelOf(wanted: string): string {
  const words = wanted.toLowerCase().match(/[a-z0-9]+/g) ?? ["cluster"];
  return words.join("-").slice(0, 30).replace(/-$/, "");
}

/** Adds the Region or the account to each name that several clusters share, if they differ in it. */
function toldApart(clusters: readonly StartingCluster[], by: "region" | "account"): StartingCluster[] {
  return clusters.map((cluster) => {
    const own = cluster.eks?.[by];
    const differs = clusters.some(({ name, eks }) => name === cluster.name && eks?.[by] !== own);
    return own !== undefined && differs ? { ...cluster, name: `${cluster.name}-${own}` } : cluster;
  });
}

/** The text of a `podless.yaml`. What is on without a file stays on, and whatever can do harm stays off. */
export function startingConfig(clusters: readonly StartingCluster[], file?: string): string {
  const settings = clusters.map((cluster) => settingsOf(cluster, file));
  const isCommon = ([key, value]: [string, unknown]): boolean =>
    key !== "eks" && settings.every((other) => isDeepStrictEqual(other[key], value));
  const [first = {}] = settings;
  const block = (indent: string, entries: [string, unknown][]): string[] => [
    ...entries.map(([key, value]) => `${indent}${key}: ${inline(value)}${COMMENTS[key] ?? ""}`),
    ...suggestions(clusters).map((line) => `${indent}# ${line}`),
  ];
  const own = (index: number): object =>
    Object.fromEntries(Object.entries(settings[index] ?? {}).filter((entry) => !isCommon(entry)));
  const lines =
    clusters.length === 1
      ? ["clusters:", `  ${inline(clusters[0]?.name)}:`, ...block("    ", Object.entries(first))]
      : [
          "defaults:",
          ...block("  ", Object.entries(first).filter(isCommon)),
          "clusters:",
          ...clusters.map(({ name }, index) => `  ${inline(name)}: ${inline(own(index))}`),
        ];
  return ["# Check this with `podless doctor`. A capability is on where its key is present.", ...lines, ""].join("\n");
}

const COMMENTS: Readonly<Record<string, string>> = {
  namespaces: ' # where podless may work: names, "team-*" or "label=value"',
  egress: " # the private addresses that a deployed run may reach",
};

function settingsOf(
  { context, eks, isFoundByArn, namespaces, found }: StartingCluster,
  file?: string,
): Record<string, unknown> {
  const kubeconfig = { ...(!isFoundByArn && { context }), ...(file !== undefined && { file }) };
  const { stageHealth, ...capabilities } = DEFAULT_CAPABILITIES;
  const argoCD = found?.argoCDNamespace === DEFAULT_ARGO_CD_NAMESPACE ? undefined : found?.argoCDNamespace;
  return {
    ...(eks && { eks: { name: eks.name, account: eks.account, region: eks.region } }),
    ...(Object.keys(kubeconfig).length > 0 && { kubeconfig }),
    namespaces: [...new Set([...namespaces, ...(found?.namespaces ?? [])])],
    ...(found?.prometheus !== undefined && { egress: [found.prometheus] }),
    ...capabilities,
    // It needs a Role in Argo CD's namespace, which a cluster without Argo CD does not have.
    ...(found?.peers.includes("Argo CD") !== false && {
      stageHealth: argoCD === undefined ? stageHealth : { argoCD: { namespace: argoCD } },
    }),
  };
}

/** Lines to uncomment, from what the first cluster that has any of it was found to have. */
function suggestions(clusters: readonly StartingCluster[]): string[] {
  const address = clusters.find(({ found }) => found?.prometheus)?.found?.prometheus;
  const pools = clusters.find(({ found }) => found?.pools.length)?.found?.pools;
  const groups = pools?.map((pool) => ({ ...pool, period: "24h" }));
  return [
    ...(clusters.some(({ eks }) => !eks)
      ? ["A stack reaches a cluster outside EKS by a kubeconfig in Secrets Manager: add its name as kubeconfig.secret."]
      : []),
    address === undefined
      ? `egress: ["http://prometheus.monitoring:9090"]${COMMENTS.egress ?? ""}`
      : `podScaler: ${inline({ mode: "report", prometheus: { address } })}`,
    ...(groups ? [`chaos: ${inline({ dryRun: true, groups })}`] : []),
  ];
}

function inline(value: unknown): string {
  const options = { collectionStyle: "flow", blockQuote: false, doubleQuotedAsJSON: true, lineWidth: 0 } as const;
  const text = stringify(value, options).trim();
  // A context's name may be anything, and has to stay on its line.
  return /[\p{Cc}\u2028\u2029]/u.test(text) ? JSON.stringify(value) : text;
}
