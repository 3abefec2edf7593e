/** At most `length` characters, ending in an ellipsis if any were cut. */
export function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** As in "1 metric" and "2,048 metrics". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${count === 1 ? noun : plural}`;
}

/** Someone else's text in quotes, for a message. */
export function quoted(text: string, maxChars = 80): string {
  return JSON.stringify(truncate(text, maxChars));
}
