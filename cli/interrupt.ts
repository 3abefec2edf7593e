import { EXIT } from "./exit.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Under `npx` or `npm run`, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const SAME_KEYPRESS_MS = 500;

interface Interrupt extends Disposable {
  readonly happened: boolean;
  readonly promise: Promise<void>;
}

/** Catches the first Ctrl-C or termination signal, so that the caller can clean up. A second one ends the process. */
export function onInterrupt(): Interrupt {
  let firstAt: number | undefined;
  let announce = (): void => undefined;
  const promise = new Promise<void>((resolve) => (announce = resolve));
  const listener = (): void => {
    firstAt ??= Date.now();
    announce();
    if (Date.now() - firstAt > SAME_KEYPRESS_MS) process.exit(EXIT.interrupted);
  };
  for (const signal of SIGNALS) process.on(signal, listener);
  return {
    promise,
    get happened() {
      return firstAt !== undefined;
    },
    [Symbol.dispose]() {
      // After an interrupt the listener stays, so that an echo of it cannot cut the clean-up short.
      if (firstAt === undefined) for (const signal of SIGNALS) process.off(signal, listener);
    },
  };
}
