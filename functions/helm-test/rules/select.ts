import { suggestion } from "../../../shared/base/validation.ts";
import { HOOK_KIND_NAMES } from "../../../shared/helm/hook-kinds.ts";
import { hookOf, isTest } from "../../../shared/helm/hook.ts";
import type { StoredHook } from "../../../shared/helm/payload.ts";
import { MAX_HOOKS, type Filter } from "../../../shared/kinds/helm-test/kind.ts";
import { CannotTest } from "./progress.ts";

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

/** In the order of kinds in which Helm stores them, which breaks a tie of weight and name. */
export function renderedHooks(objects: readonly unknown[]): StoredHook[] {
  const rank = ({ kind }: StoredHook): number =>
    HOOK_KIND_NAMES.includes(kind) ? HOOK_KIND_NAMES.indexOf(kind) : HOOK_KIND_NAMES.length;
  return objects.flatMap((object) => hookOf(object) ?? []).sort((a, b) => rank(a) - rank(b));
}
