/** As a consumer must read them: an event may come twice, with the same `detail.id`. */
export function eachOnce<Event extends { detail: any }>(events: readonly Event[]) {
  const ids = events.map(({ detail }) => detail.id);
  return events.filter((_, index) => ids[index] === undefined || ids.indexOf(ids[index]) === index);
}

/** What `podless serve` has printed so far. */
export function eventsIn(stdout: string): any[] {
  const wholeLines = stdout.split("\n").slice(0, -1);
  return eachOnce(wholeLines.map((line) => JSON.parse(line)));
}
