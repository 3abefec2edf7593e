import type { ClusterConfig, Config } from "../config/config.ts";
import { namespacesOf } from "../config/lookup.ts";
import type { AwsRight, KubernetesRight } from "../engine/definition.ts";
import { SERVICES } from "../kubernetes/resources.ts";
import { destinations, proxyName, type Destination } from "./destinations.ts";

/** The RBAC permission to reach each Service in a cluster's `egress` through the proxy, on that port alone. */
export function egressKubernetesRights(cluster: ClusterConfig): KubernetesRight[] {
  return destinations(cluster.egress).flatMap(({ url, service }) =>
    service
      ? {
          resource: SERVICES,
          subresource: "proxy",
          // The API server's names for GET, POST and PUT.
          verbs: ["get", "create", "update"] as const,
          names: [proxyName(service, url)],
          namespaces: service.namespace === undefined ? namespacesOf(cluster) : [service.namespace],
        }
      : [],
  );
}

/** The IAM permissions that a function's own role needs to sign requests for the hosts in the `egress` lists. */
export function egressAwsRights(config: Config): AwsRight[] {
  const signed = [config, ...Object.values(config.clusters)]
    .flatMap(({ egress }) => destinations(egress))
    .filter(({ sigv4 }) => sigv4);
  const roles = signed.flatMap(({ sigv4 }) => sigv4?.roleArn ?? []);
  const own = signed.filter(({ sigv4 }) => sigv4?.roleArn === undefined);
  const workspaces = own.flatMap(workspaceArn);
  const regions = own.flatMap(({ aws }) => (aws?.service === "monitoring" ? aws.region : []));

  const rights: AwsRight[] = [];
  if (roles.length > 0) rights.push({ actions: ["sts:AssumeRole"], resources: [...new Set(roles)] });
  if (workspaces.length > 0) {
    const wildcardReason = workspaces.some((arn) => arn.endsWith("*"))
      ? "egress lists a Region's Amazon Managed Prometheus endpoint without naming a workspace"
      : undefined;
    rights.push({ actions: ["aps:QueryMetrics"], resources: [...new Set(workspaces)], wildcardReason });
  }
  if (regions.length > 0) {
    rights.push({
      actions: ["cloudwatch:GetMetricData"],
      resources: ["*"],
      conditions: { StringEquals: { "aws:RequestedRegion": [...new Set(regions)] } },
      wildcardReason: "CloudWatch metrics have no ARNs",
    });
  }
  return rights;
}

function workspaceArn({ url, aws }: Destination): string[] {
  if (aws?.service !== "aps") return [];
  const [, workspace = "*"] = /^\/workspaces\/([\w-]+)/.exec(url.pathname) ?? [];
  return [`arn:\${partition}:aps:${aws.region}:\${account}:workspace/${workspace}`];
}
