import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree. A component that calls `use` is drawn again when it is set. */
interface Signal<Value> {
  get(): Value;
  set(value: Value): void;
  use(): Value;
}

export function signal<Value>(current: Value): Signal<Value> {
  const listeners = new Set<(value: Value) => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener(value);
    },
    use() {
      const [, listener] = useState(current);
      useLayoutEffect(() => {
        listeners.add(listener);
        listener(current);
        return () => listeners.delete(listener);
      }, []);
      return current;
    },
  };
}
