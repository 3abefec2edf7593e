import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { configSchema } from "../../shared/config/config.ts";
import { ROOT } from "./bundle.ts";

/** `podless.yaml`'s schema for an editor. It cannot hold the checks that are code, such as of a duration. */
export function configJsonSchema(): object {
  return z.toJSONSchema(configSchema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      // Zod leaves out the default of a value that it transforms, such as a duration.
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default ??= zodSchema.def.defaultValue;
    },
  });
}

export async function buildSchema(): Promise<void> {
  await mkdir(join(ROOT, "dist"), { recursive: true });
  await writeFile(join(ROOT, "dist/podless.schema.json"), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
}
