// What an organization may require of everything in its accounts.

import { ManagedPolicy, PermissionsBoundary, type Role } from "aws-cdk-lib/aws-iam";
import { Key, type IKey } from "aws-cdk-lib/aws-kms";
import { Stack, Tags } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import type { Config } from "../shared/config/config.ts";
import { allow } from "./allow.ts";

/** The services that hold our data, and so call KMS on a role's behalf. */
const ENCRYPTING_SERVICES = ["dynamodb", "events", "secretsmanager", "sqs"];

export function applyTagsAndBoundary(scope: Construct, { tags = {}, permissionsBoundary }: Config): void {
  for (const [key, value] of Object.entries(tags)) Tags.of(scope).add(key, value);
  if (permissionsBoundary === undefined) return;
  PermissionsBoundary.of(scope).apply(ManagedPolicy.fromManagedPolicyName(scope, "Boundary", permissionsBoundary));
}

export function keyOf(scope: Construct, { kmsKey }: Config): IKey | undefined {
  return kmsKey === undefined ? undefined : Key.fromKeyArn(scope, "Key", kmsKey);
}

/** The key may protect other data too, so a role can use it only by way of the services that it already may call. */
export function allowKey(role: Role, key: IKey | undefined): void {
  if (!key) return;
  const services = ENCRYPTING_SERVICES.map((service) => `${service}.${Stack.of(role).region}.amazonaws.com`);
  allow(role, {
    actions: ["kms:Decrypt", "kms:GenerateDataKey"],
    resources: [key.keyArn],
    conditions: { StringEquals: { "kms:ViaService": services } },
  });
}
