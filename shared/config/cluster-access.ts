import * as z from "zod";

/** How a cluster is reached. */
export const accessFields = {
  eks: z.strictObject({ name: z.string(), account: z.string().optional(), region: z.string().optional() }).optional(),
  kubeconfig: z
    .strictObject({ secret: z.string().optional(), file: z.string().optional(), context: z.string().optional() })
    .optional(),
};
