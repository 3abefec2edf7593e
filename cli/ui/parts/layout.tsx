import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

export function Card({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Named values side by side. One that is missing is left out. */
export function Facts({
  facts,
  large,
}: {
  facts: Readonly<Record<string, ComponentChildren>>;
  large?: boolean;
}): VNode {
  const given = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false && value !== "");
  return (
    <dl class={large ? "facts large" : "facts"}>
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface TableProps {
  readonly name: string;
  readonly columns: readonly string[];
  readonly children: ComponentChildren;
}

/** `name` is its class. A table that is wider than the page scrolls by itself. */
export function Table({ name, columns, children }: TableProps): VNode {
  return (
    <div class="scrolls">
      <table class={name}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function useTitle(title: string): void {
  useEffect(() => void (document.title = `${title} · podless`), [title]);
}
