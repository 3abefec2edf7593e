import type { StoredHook } from "../../../shared/helm/payload.ts";
import { MAX_HOOKS, type Filter } from "../../../shared/kinds/helm-test/spec.ts";
import { suggestion } from "../../../shared/parse.ts";
import { CannotTest } from "./cannot-test.ts";

export function isTest({ events }: StoredHook): boolean {
  return events?.includes("test") === true;
}

/** The hooks that `helm test` would run, in its order: by weight, then by name, then as they are stored. */
export function selectHooks(hooks: readonly StoredHook[], filters: readonly Filter[] = []): StoredHook[] {
  const names = (exclude: boolean): string[] =>
    filters.filter((filter) => Boolean(filter.exclude) === exclude).map(({ name }) => name);
  const [included, excluded] = [names(false), names(true)];
  const selected = hooks.filter(
    (hook) => isTest(hook) && !excluded.includes(hook.name) && (included.length === 0 || included.includes(hook.name)),
  );
  if (selected.length > MAX_HOOKS)
    throw new CannotTest(`it has ${selected.length} test hooks, and the limit is ${MAX_HOOKS}`);
  return selected.sort((a, b) => a.weight - b.weight || Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
}

/** Helm passes a run whose filter is misspelt, having run nothing. */
export function checkFilters(hooks: readonly StoredHook[], filters: readonly Filter[]): void {
  const names = [...new Set(hooks.filter(isTest).map(({ name }) => name))];
  const unknown = filters.find(({ name }) => !names.includes(name));
  if (!unknown) return;
  const known = names.length > 0 ? ` The test hooks are: ${names.slice(0, 20).join(", ")}` : " There are none.";
  throw new CannotTest(
    `the filter ${JSON.stringify(unknown.name)} names no test hook.${suggestion(unknown.name, names) || known}`,
    "UnknownHook",
  );
}
