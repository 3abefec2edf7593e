import { digest } from "../base/digest.ts";

/** Starts the name of every Kubernetes group of one installation. */
export function groupPrefix(instanceId: string): string {
  return `podless:${instanceId}:`;
}

/** The Kubernetes group that a function's RBAC permissions are bound to, however it reaches the cluster. */
export function kubernetesGroup(instanceId: string, functionName: string): string {
  return `${groupPrefix(instanceId)}${functionName}`;
}

interface AccessRole {
  readonly instanceId: string;
  readonly functionName: string;
  /** As EKS knows the cluster. */
  readonly eksName: string;
  /** The cluster's Region. It is only appended to the name, so it may be an unresolved CloudFormation reference. */
  readonly region: string;
}

/**
 * The role in an EKS cluster's account that a function assumes. Its name is derived, so that the stack need not be
 * told of each one. IAM names are global and at most 64 characters long, hence the Region and the hash.
 */
export function accessRoleName({ instanceId, functionName, eksName, region }: AccessRole): string {
  return `podless-${functionName}-${digest([instanceId, eksName], 12)}-${region}`;
}

/** Matches the names of all of one function's access roles, for its permission to assume them. */
export function accessRolePattern(functionName: string): string {
  return `podless-${functionName}-${"?".repeat(12)}-*`;
}
