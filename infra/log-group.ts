import { RemovalPolicy } from "aws-cdk-lib/core";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import type { Config } from "../shared/config/config.ts";

export function logGroup(scope: Construct, { logRetentionDays = 30 }: Config): LogGroup {
  return new LogGroup(scope, "Logs", { retention: logRetentionDays, removalPolicy: RemovalPolicy.DESTROY });
}
