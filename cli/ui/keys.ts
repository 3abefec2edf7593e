import { switchTheme } from "./theme.ts";

const find = (selector: string): HTMLElement | null => document.querySelector(selector);

/** Besides Tab and Enter, which reach everything. The footer lists them. */
export const KEYS = new Map<string, { readonly does: string; readonly act: () => void }>([
  ["j", { does: "next run", act: () => moveAmongRuns(1) }],
  ["k", { does: "previous run", act: () => moveAmongRuns(-1) }],
  ["/", { does: "filter", act: () => find("main input")?.focus() }],
  ["u", { does: "up", act: () => find("a[rel=up]")?.click() }],
  ["t", { does: "theme", act: switchTheme }],
]);

export function handleKeys(): void {
  addEventListener("keydown", (event) => {
    const { target, key, ctrlKey, metaKey, altKey } = event;
    if (target instanceof HTMLElement && target.matches("input, select")) {
      if (key === "Escape") target.blur();
      return;
    }
    const shortcut = ctrlKey || metaKey || altKey ? undefined : KEYS.get(key);
    if (!shortcut) return;
    event.preventDefault();
    shortcut.act();
  });
}

function moveAmongRuns(by: number): void {
  const links = Array.from(document.querySelectorAll<HTMLElement>("a.run-link"));
  const index = links.findIndex((link) => link === document.activeElement);
  links[Math.max(0, index + by)]?.focus();
}
