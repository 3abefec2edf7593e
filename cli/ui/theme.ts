import { signal } from "./signal.ts";

type Theme = "light" | "dark";

const KEY = "theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");

export const theme = signal(systemTheme());

/** The system's theme, unless the other one has been chosen. */
export function applyTheme(): void {
  const current = (["light", "dark"] as const).find((one) => one === stored()?.getItem(KEY)) ?? systemTheme();
  show(current);
  systemIsDark.onchange = applyTheme;
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = theme.get() === "dark" ? "light" : "dark";
  if (next === systemTheme()) stored()?.removeItem(KEY);
  else stored()?.setItem(KEY, next);
  show(next);
}

function show(current: Theme): void {
  document.documentElement.style.colorScheme = current;
  theme.set(current);
}

/** A browser that blocks site data throws at the very mention of its storage. */
function stored(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}
