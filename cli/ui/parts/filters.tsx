import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { navigate, pathWith, type Query } from "../address.ts";

interface FilterProps {
  /** The name of the query parameter in the page's address. */
  readonly name: string;
  readonly label: string;
  readonly query: Query;
}

/** A new filter starts again from the first page. */
function change(query: Query, name: string, value: string): void {
  navigate(pathWith(location.pathname, { ...query, continue: undefined, [name]: value.trim() }));
}

/** `choices` maps each value to its label. A value in the address that it lacks is shown too. */
export function Choice({ name, label, query, choices }: FilterProps & { choices: ReadonlyMap<string, string> }): VNode {
  const value = query[name] ?? "";
  return (
    <label>
      <span>{label}</span>
      <select value={value} onChange={({ currentTarget }) => change(query, name, currentTarget.value)}>
        {[...new Set([...choices.keys(), value])].map((choice) => (
          <option key={choice} value={choice}>
            {choices.get(choice) ?? choice}
          </option>
        ))}
      </select>
    </label>
  );
}

/** It applies on Enter, or when it is left. */
export function Field({ name, label, query, hint }: FilterProps & { hint: string }): VNode {
  const value = query[name] ?? "";
  // A page is drawn again at every poll, which must not undo what is being typed.
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <label>
      <span>{label}</span>
      <input
        value={typed}
        placeholder={hint}
        spellcheck={false}
        autocapitalize="none"
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => change(query, name, currentTarget.value)}
      />
    </label>
  );
}

/** Choices whose labels are their values. */
export function plainChoices(values: readonly string[]): [string, string][] {
  return values.map((value) => [value, value]);
}
