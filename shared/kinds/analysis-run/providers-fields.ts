import * as z from "zod";

/** Text. YAML makes a number of `8080` and a boolean of `true`, where whoever wrote them meant the text. */
export const text = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string(),
);

/** Kubernetes' IntOrString. The text form is how `{{args.x}}` gets into a count or a limit. */
export const intOrText = z.union([z.int(), z.string()], { error: "must be a whole number" });

/** A mapping that refuses unknown fields. A field that is null is absent, as it is to Go. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const withoutNulls = (value: unknown): unknown =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, field]) => field !== null || !Object.hasOwn(shape, key)))
      : value;
  return z.preprocess(withoutNulls, z.strictObject(shape));
}
