import type { RunId } from "../../shared/kinds/run.ts";
import { signal } from "./signal.ts";

export type Query = Readonly<Record<string, string | undefined>>;

/** All that a page shows follows from its address, so any page can be shared. */
export const address = signal(new URL(location.href));

export function pathWith(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export const runPath = (id: RunId): string => `/runs/${id}`;

/** The parameters among `names` that the address has. A chat or a mail may have added others. */
export function useQuery(names: readonly string[]): Query {
  const { searchParams } = address.use();
  return Object.fromEntries(names.map((name) => [name, searchParams.get(name)?.trim() || undefined]));
}

export function navigate(path: string): void {
  history.pushState(null, "", path);
  address.set(new URL(location.href));
  scrollTo(0, 0);
}

/** Follows our own links without loading the page again. */
export function handleLinks(): void {
  addEventListener("popstate", () => address.set(new URL(location.href)));
  addEventListener("click", (event) => {
    const path = event.target instanceof Element ? event.target.closest("a")?.getAttribute("href") : undefined;
    if (!path?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(path);
  });
}
