import * as z from "zod";

export const awsAccount = z
  .string({
    // YAML reads a bare account as a number, and drops or misreads its leading zeros.
    error: ({ input }) => (typeof input === "number" ? 'must be in quotes, as in "012345678901"' : undefined),
  })
  .regex(/^\d{12}$/, "must be the 12 digits of an AWS account");

export const awsRegion = z
  .string()
  .regex(/^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/, 'must be an AWS Region, such as "eu-west-1"');

const eks = z
  .strictObject({
    name: z
      .string()
      .regex(
        /^[0-9A-Za-z][\w-]{0,99}$/,
        'must be the name of an EKS cluster, not its ARN: letters, digits, "-" and "_"',
      )
      .describe("The cluster's name in EKS."),
    account: awsAccount.optional().describe("By default the stack's."),
    region: awsRegion.optional().describe("By default the stack's."),
  })
  .describe("An EKS cluster, reached through its access stack.");

const kubeconfig = z
  .strictObject({
    secret: z
      .string()
      .regex(/^[\w/+=.@-]{1,512}$/, "must be the name of a secret in Secrets Manager, not its ARN")
      .optional()
      .describe("For a stack: the Secrets Manager secret, in the stack's account and Region, that holds a kubeconfig."),
    file: z.string().min(1).optional().describe("For the command line: the kubeconfig to use in place of KUBECONFIG."),
    context: z.string().min(1).optional().describe("For the command line: the context to use."),
  })
  .describe("Any other cluster, and how the command line reaches this one.");

const hookTokens = z
  .array(z.int().min(1))
  .min(1)
  .max(3)
  .optional()
  .describe("The versions of this cluster's webhook token that are accepted, [1] by default. The first is handed out.");

/** How a cluster is reached, and how it reaches us. */
export const accessFields = { eks: eks.optional(), kubeconfig: kubeconfig.optional(), hookTokens };

type AccessConfig = z.output<z.ZodObject<typeof accessFields>>;

/** A check on a whole cluster, since it involves two fields. */
export function checkAccess({ value, issues }: z.core.ParsePayload<AccessConfig>): void {
  if (value.eks && value.kubeconfig?.secret !== undefined) {
    const message = 'a stack reaches a cluster by "eks" or by "kubeconfig.secret", so give only one of them';
    issues.push({ code: "custom", path: ["kubeconfig", "secret"], message, input: value });
  }
}

const url = z
  .string()
  .regex(
    /^https?:\/\/(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(\/[^\s?#*]*)?$/,
    'must be a URL such as "http://prometheus.monitoring:9090", with no user, query or "*"',
  )
  .refine((text) => !text.startsWith("http") || URL.canParse(text), "is not a valid address")
  .describe("A scheme, host and port. With a path, only what is under that path.");

export const roleArn = z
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
