import type { Config } from "../../shared/config/config.ts";
import type { AwsRight } from "../../shared/engine/definition.ts";
import type { Problem } from "../../shared/base/errors.ts";

/** A role's inline policies hold 10,240 characters in all, and its other permissions need about half. */
const MAX_LISTED = 20;
const MAX_LISTED_CHARS = 2000;

/** The permission to read these kubeconfigs. They are named one by one while that fits, and by their folder after. */
export function secretRights(instanceId: string, names: readonly string[]): AwsRight[] {
  const actions = ["secretsmanager:GetSecretValue"];
  const arn = (name: string): string => `arn:\${partition}:secretsmanager:\${region}:\${account}:secret:${name}`;
  // Secrets Manager ends each ARN with six random characters.
  const exactly = (listed: readonly string[]): AwsRight => ({
    actions,
    resources: listed.map((name) => arn(`${name}-??????`)),
  });
  const distinct = [...new Set(names)];
  if (fits(distinct)) return [exactly(distinct)];
  const folder = folderOf(instanceId);
  const wildcardReason = "One policy cannot list this many kubeconfigs. The folder holds this installation's alone.";
  return [
    exactly(distinct.filter((name) => !name.startsWith(folder))),
    { actions, resources: [arn(`${folder}*`)], wildcardReason },
  ];
}

export function secretProblems({ instanceId, clusters }: Config): Problem[] {
  const folder = folderOf(instanceId);
  const listed = new Set<string>();
  for (const [name, { kubeconfig }] of Object.entries(clusters)) {
    if (kubeconfig?.secret === undefined || kubeconfig.secret.startsWith(folder)) continue;
    if (fits([...listed.add(kubeconfig.secret)])) continue;
    const message = `a role's policy has no room to list more secrets. Name this and the later ones "${folder}..."`;
    return [{ path: ["clusters", name, "kubeconfig", "secret"], message }];
  }
  return [];
}

function folderOf(instanceId: string): string {
  return `podless/${instanceId}/`;
}

function fits(names: readonly string[]): boolean {
  return names.length <= MAX_LISTED && names.join("").length <= MAX_LISTED_CHARS;
}
