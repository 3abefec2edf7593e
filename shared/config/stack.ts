import * as z from "zod";
import { awsAccount, awsRegion } from "./cluster-access.ts";
import { grantsConfig } from "./grants.ts";
import { dnsLabel } from "./names.ts";

/** The periods that CloudWatch Logs accepts, up to ten years. */
const LOG_RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
] as const;

function ec2Id(prefix: string): z.ZodString {
  return z.string().regex(new RegExp(`^${prefix}-[0-9a-f]+$`), `must be an id such as ${prefix}-0a1b2c3d`);
}

const vpc = z.strictObject({
  id: ec2Id("vpc"),
  subnets: z.array(ec2Id("subnet")).min(1).max(16).describe("Private subnets, in two zones or more."),
  securityGroups: z.array(ec2Id("sg")).min(1).max(5).optional().describe("By default a new one that only lets out."),
});

const tuning = z.strictObject({
  memoryMb: z.int().min(128).max(10_240).optional().describe("By default what the function was sized for."),
  maxConcurrency: z.int().min(2).max(1000).optional().describe("A reconciler's cap on instances. By default 20."),
  runawayPerMinute: z.int().min(1).optional().describe("Invocations that raise a reconciler's alarm. By default 3000."),
  provisionedConcurrency: z.int().min(1).optional().describe("Instances of an HTTP function to keep warm, at a price."),
  reservedConcurrency: z
    .int()
    .min(1)
    .optional()
    .describe(
      "Instances of an HTTP function that nothing else in the account can take. It is also the function's cap.",
    ),
});

const tagKey = z
  .string()
  .regex(
    /^(?!aws:)[\p{L}\p{N} _.:/=+@-]{1,128}$/iu,
    'is not a tag\'s key: use letters, digits and "_.:/=+@-", and no "aws:"',
  );
const tagValue = z
  .string()
  .regex(/^[\p{L}\p{N} _.:/=+@-]{1,256}$/u, 'must be up to 256 letters, digits, spaces and "_.:/=+@-"');

/** The keys that only a stack reads. */
export const stackFields = {
  account: awsAccount.optional().describe("The stack's AWS account. By default that of your credentials."),
  region: awsRegion.optional().describe("The stack's Region. By default that of your credentials."),
  vpc: vpc.optional().describe("Where the functions that call clusters and providers run."),
  alarmTopic: z
    .string()
    .regex(/^arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$/, "must be the ARN of a standard SNS topic")
    .optional()
    .describe("The SNS topic that alarms go to."),
  logRetentionDays: z.literal(LOG_RETENTION_DAYS).optional().describe("How long logs are kept. By default 30."),
  apiRateLimit: z.int().min(1).max(2500).optional().describe("Requests a second for each route. By default 200."),
  webhookRateLimit: z
    .int()
    .min(1)
    .max(4000)
    .optional()
    .describe("Requests a second for each of the two webhooks. By default 1000, or apiRateLimit if that is set."),
  tags: z.record(tagKey, tagValue).optional().describe("Tags for every resource, in the access stacks too."),
  permissionsBoundary: z
    .string()
    .regex(/^([\w+=,.@-]+\/)*[\w+=,.@-]{1,128}$/, "must be the name of a managed policy, not its ARN")
    .optional()
    .describe("The name of the managed policy that bounds every role. Each cluster's account must have it too."),
  kmsKey: z
    .string()
    .regex(/^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/, "must be the ARN of a KMS key, not of an alias")
    .optional()
    .describe("Your own KMS key, for the table, the queues, the bus, the logs and the webhooks' secret."),
  deletionProtection: z
    .boolean()
    .optional()
    .describe("true makes AWS refuse to delete the table, and any of the stacks that `cdk deploy` has made."),
  existingTable: z
    .string()
    .regex(/^[\w.-]{3,255}$/, "must be the name of a DynamoDB table, not its ARN")
    .optional()
    .describe("A table that an earlier stack has kept, or one restored from it, to use in place of a new one."),
  cloudWatchDashboard: z.boolean().optional().describe("false leaves the CloudWatch dashboard out. The alarms stay."),
  grants: grantsConfig,
  createGitHubOidcProvider: z
    .boolean()
    .optional()
    .describe("true adds GitHub's OIDC provider to an account that lacks it. A grant to GitHub needs it."),
  functions: z.record(dnsLabel, tuning).optional().describe("Settings for single functions, by name."),
};

export type Tuning = z.output<typeof tuning>;
export type Vpc = z.output<typeof vpc>;
