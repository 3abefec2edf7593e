import { fromWallClock } from "./calendar.ts";
import { unsupported } from "./errors.ts";
import { Time } from "./values.ts";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const SECONDS = String.raw`(?:[.,](?<fraction>\d+))?`;

/** Go writes a layout as one fixed moment, `2006-01-02T15:04:05Z07:00`. This is what each piece of it reads. */
const PIECES = new Map(
  Object.entries({
    January: new RegExp(`(?<monthName>${MONTHS.join("|")})`, "iy"),
    Jan: new RegExp(`(?<monthName>${MONTHS.map((name) => name.slice(0, 3)).join("|")})`, "iy"),
    Monday: new RegExp(DAYS.join("|"), "iy"),
    Mon: new RegExp(DAYS.map((name) => name.slice(0, 3)).join("|"), "iy"),
    MST: /UTC|GMT(?![A-Z+-])/y,
    "2006": /(?<year>\d{4})/y,
    "06": /(?<shortYear>\d\d)/y,
    "01": /(?<month>\d\d)/y,
    "1": /(?<month>\d\d?)/y,
    "02": /(?<day>\d\d)/y,
    "2": /(?<day>\d\d?)/y,
    "15": /(?<hour>\d\d?)/y,
    "04": /(?<minute>\d\d)/y,
    "05": new RegExp(String.raw`(?<second>\d\d)${SECONDS}`, "y"),
    "Z07:00": /(?<offset>Z|[+-](?:[01]\d|2[0-4]):[0-5]\d)/y,
    Z0700: /(?<offset>Z|[+-](?:[01]\d|2[0-4])[0-5]\d)/y,
    "-07:00": /(?<offset>[+-](?:[01]\d|2[0-4]):[0-5]\d)/y,
    "-0700": /(?<offset>[+-](?:[01]\d|2[0-4])[0-5]\d)/y,
  }),
);
const PIECE =
  /January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|[Z-]07(?::?00){0,2}|05(?:[.,](?:0+|9+)(?!\d))?|_?2006|002|0[1-6]|15|_{1,2}2|[1-5]|PM|pm|[.,](?:0+|9+)(?!\d)| +|[^]/g;

/** Undefined if the text does not fit the layout. `zone` applies unless the text has its own. */
export function parseTime(text: string, layout: string, zone: Time["zone"]): Time | undefined {
  const fields: Partial<Record<string, string>> = {};
  let position = 0;
  for (const [piece] of layout.matchAll(PIECE)) {
    const reader = readerOf(piece);
    reader.lastIndex = position;
    const match = reader.exec(text);
    if (match === null) return undefined;
    if (piece === "MST") fields.offset ??= "Z";
    Object.assign(fields, match.groups);
    position += match[0].length;
  }
  return position === text.length ? timeFrom(fields, zone) : undefined;
}

function readerOf(piece: string): RegExp {
  if (piece.startsWith(" ")) return / +/y;
  if (/^05.0/.test(piece)) return new RegExp(String.raw`(?<second>\d\d)[.,](?<fraction>\d{${piece.length - 3}})`, "y");
  const reader = PIECES.get(piece.startsWith("05") ? "05" : piece);
  if (reader) return reader;
  if (piece.length > 1 || /[1-5]/.test(piece)) throw unsupported(`"${piece}" in a date's layout`);
  return new RegExp(`\\u${piece.charCodeAt(0).toString(16).padStart(4, "0")}`, "y");
}

function timeFrom(fields: Partial<Record<string, string>>, zone: Time["zone"]): Time | undefined {
  const { shortYear, monthName, offset, fraction = "" } = fields;
  const number = (name: string, absent = 0): number => Number(fields[name] ?? absent);
  const year = shortYear ? Number(shortYear) + (Number(shortYear) >= 69 ? 1900 : 2000) : number("year");
  const month = monthName
    ? MONTHS.findIndex((name) => name.toLowerCase().startsWith(monthName.toLowerCase()))
    : number("month", 1) - 1;

  const clock = new Date(0);
  clock.setUTCFullYear(year, month, number("day", 1));
  // A Date rolls February 30 over into March.
  if (clock.getUTCMonth() !== month || number("hour") > 23 || number("minute") > 59 || number("second") > 59) {
    return undefined;
  }
  clock.setUTCHours(number("hour"), number("minute"), number("second"));
  const time = fromWallClock(clock, offset === undefined ? zone : secondsEast(offset));
  return new Time(time.sinceEpoch + BigInt(fraction.slice(0, 9).padEnd(9, "0")), time.zone);
}

function secondsEast(offset: string): number {
  if (offset === "Z") return 0;
  return (offset.startsWith("-") ? -60 : 60) * (Number(offset.slice(1, 3)) * 60 + Number(offset.slice(-2)));
}
