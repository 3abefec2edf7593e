import type { Config } from "../../shared/config/config.ts";
import { secretValuesOf } from "../../shared/config/notifications.ts";
import type { AwsRight, Definition } from "../../shared/engine/definition.ts";
import { notificationKind } from "../../shared/kinds/notification/kind.ts";
import { THREADS } from "./records.ts";
import { EVENT_TYPES } from "./rules/match.ts";

/** It reaches no cluster and no other kind's runs, so nothing that it does can delay or change a verdict. */
export const notificationsDefinition: Definition = {
  name: "notifications",
  timeoutSeconds: 60,
  memoryMb: 256,
  reconciles: notificationKind,
  enabled: () => false,
  deployed: ({ notifications = [] }) => notifications.length > 0,
  subscribes: EVENT_TYPES,
  records: { write: [THREADS] },
  aws: targetRights,
};

function targetRights({ notifications = [] }: Config): AwsRight[] {
  const secrets = notifications
    .flatMap(secretValuesOf)
    .flatMap(({ value }) => (typeof value === "string" ? [] : (value.secret ?? [])));
  // Secrets Manager ends each ARN with six random characters.
  const arnOf = (name: string): string =>
    `arn:\${partition}:secretsmanager:\${region}:\${account}:secret:${name}-??????`;
  return [
    { actions: ["secretsmanager:GetSecretValue"], resources: [...new Set(secrets)].map(arnOf) },
    { actions: ["sns:Publish"], resources: [...new Set(notifications.flatMap(({ sns }) => sns?.topic ?? []))] },
  ];
}
