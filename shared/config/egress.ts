import * as z from "zod";

const url = z
  .string()
  .regex(
    /^https?:\/\/(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(\/[^\s?#*]*)?$/,
    'must be a URL such as "http://prometheus.monitoring:9090", with no user, query or "*"',
  )
  .refine((text) => !text.startsWith("http") || URL.canParse(text), "is not a valid address")
  .describe("A scheme, host and port. With a path, only what is under that path.");

const roleArn = z
  .string()
  .regex(/^arn:aws[a-z-]*:iam::\d{12}:role\/[\w+=,.@/-]+$/, "must be the ARN of one IAM role")
  .describe("The role to sign as. By default, the function's own.");

const entry = z.strictObject({
  url,
  via: z
    .enum(["cluster", "network"])
    .optional()
    .describe("Whether a name such as a.b is a Service in the cluster or a host in DNS, where that cannot be told."),
  sigv4: z
    .strictObject({ roleArn: roleArn.optional() })
    .optional()
    .describe("Lets requests be signed. Listing Amazon Managed Prometheus or CloudWatch implies it."),
});

export const egressConfig = z
  .array(z.union([url, entry], { error: "must be a URL, or a mapping with a url" }))
  .default([])
  .describe("Private and in-cluster addresses that a spec may reach when deployed, and the AWS hosts to sign for.");

export type Egress = z.output<typeof egressConfig>;
export type EgressEntry = z.output<typeof entry>;
