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

/** The list as it was when a run was last opened from it. */
let lastList: { readonly path: string; readonly scrollY: number; readonly opened: string } | undefined;

/** The list of runs, with the filters that it last had. */
export function lastListPath(): string {
  return lastList?.path ?? "/";
}

/** Once the list has its rows again, goes back to the one that was opened. */
export function restorePlace(): void {
  if (lastList?.path !== location.pathname + location.search) return;
  const { scrollY, opened } = lastList;
  scrollTo(0, scrollY);
  const links = Array.from(document.querySelectorAll<HTMLElement>("a.run-link"));
  links.find((link) => link.getAttribute("href") === opened)?.focus({ preventScroll: true });
}

export function navigate(path: string): void {
  if (location.pathname === "/")
    lastList = path.startsWith("/runs/") ? { path: `/${location.search}`, scrollY, opened: path } : undefined;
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
