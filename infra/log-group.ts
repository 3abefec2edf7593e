import { LogGroup, type LogGroupProps, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { RemovalPolicy } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import type { Config } from "../shared/config/config.ts";

export function logGroup(scope: Construct, { logRetentionDays = 30 }: Config, props: LogGroupProps): LogGroup {
  // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the compiler checks each of the schema's numbers against the enum
  const retention: RetentionDays = logRetentionDays;
  return new LogGroup(scope, "Logs", { ...props, retention, removalPolicy: RemovalPolicy.DESTROY });
}
