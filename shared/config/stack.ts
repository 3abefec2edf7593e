import * as z from "zod";

/** The keys that only a stack reads. */
export const stackFields = {
  vpc: z.strictObject({ id: z.string(), subnets: z.array(z.string()), securityGroups: z.array(z.string()) }).optional(),
  alarmTopic: z.string().optional(),
};
