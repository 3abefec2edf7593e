import type { Target } from "../../../shared/config/notifications.ts";
import { MARKS, type Notice } from "../rules/notice.ts";
import { checkReply, type Outgoing, type Receipt, type TargetContext } from "./target.ts";

const COLOURS = { good: "Good", bad: "Attention", unsure: "Warning" } as const;

export async function sendToTeams(
  { url }: NonNullable<Target["teams"]>,
  { notice }: Outgoing,
  { reveal, request, now }: TargetContext,
): Promise<Receipt> {
  const attachment = { contentType: "application/vnd.microsoft.card.adaptive", content: cardOf(notice) };
  const body = JSON.stringify({ type: "message", attachments: [attachment] });
  const reply = await request({ url: await reveal(url), body });
  // The older connectors answer 200 even when Teams refuses the message, and put its status into the body.
  const [, hidden] = /endpoint returned HTTP error (\d{3})/.exec(reply.body) ?? [];
  checkReply("Teams", hidden ? { ...reply, status: Number(hidden) } : reply, now());
  return { message: "Teams accepted the message" };
}

/** A TextBlock and a FactSet render Markdown. A TextRun does not, so every text is one. */
function cardOf({ tone, title, reason, facts, command }: Notice): object {
  const run = (text: string, style?: object): object => ({ type: "TextRun", text, ...style });
  const block = (spacing: string, ...inlines: object[]): object => ({ type: "RichTextBlock", spacing, inlines });
  return {
    type: "AdaptiveCard",
    version: "1.4",
    msteams: { width: "Full" },
    body: [
      block("None", run(`${MARKS[tone]} ${title}`, { weight: "Bolder", size: "Medium", color: COLOURS[tone] })),
      block("Default", run(reason)),
      ...facts.map(({ label, value }) => block("Small", run(`${label}: `, { weight: "Bolder" }), run(value))),
      ...(command ? [block("Default", run(command, { fontType: "Monospace" }))] : []),
    ],
  };
}
