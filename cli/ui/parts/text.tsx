import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { truncate } from "../../../shared/base/text.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { withoutColours } from "../rules/words.ts";

/**
 * Text of any length from a cluster or a provider. A long one is cut until it is asked for, and a
 * right-to-left mark in it cannot reorder what stands around it.
 */
export function LongText({ text, most = 280 }: { text: string; most?: number }): VNode {
  const [isWhole, setWhole] = useState(false);
  return (
    <span class="long-text">
      <bdi>{isWhole ? text : truncate(text, most)}</bdi>
      {text.length > most && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : "Show all"}
        </button>
      )}
    </span>
  );
}

/** A query or a command, with a button that copies it. */
export function Code({ title, text, isCommand }: { title: string; text: string; isCommand?: boolean }): VNode {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), 2 * SECOND);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("Not allowed"),
    );
  return (
    <figure class="code">
      <figcaption>
        {title}
        <button class="link" onClick={copy} aria-label={`Copy: ${title}`}>
          {outcome ?? "Copy"}
        </button>
      </figcaption>
      <pre tabIndex={0}>{isCommand ? wholeWords(text) : text}</pre>
    </figure>
  );
}

/** A browser would break a line inside `--cluster`. */
function wholeWords(line: string): (VNode | string)[] {
  return line.split(/( )/).map((word) => (word === " " ? word : <span class="word">{breakable(word)}</span>));
}

/** An id or an ARN, which is to be broken between its parts if it must be. */
export function breakable(name: string): (VNode | string)[] {
  return name.split(/(?<=[/:])/).flatMap((part) => [part, <wbr />]);
}

/** It opens at its end, where the failure is. */
export function Log({ text }: { text: string }): VNode {
  const element = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => element.current?.scrollTo(0, element.current.scrollHeight), [text]);
  return (
    <pre class="log" ref={element} tabIndex={0}>
      {withoutColours(text).trimEnd() || "(no output)"}
    </pre>
  );
}
