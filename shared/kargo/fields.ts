import * as z from "zod";

// Go reads an absent field, a null and an empty value alike, so these do too.

export const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");

/** A mapping that reads as an empty one where it is absent. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.object(shape));
}
