import { truncate } from "../../../shared/base/text.ts";
import type { Target } from "../../../shared/config/notifications.ts";
import { MARKS, type Notice } from "../rules/notice.ts";
import { checkReply, type Outgoing, type Receipt, type TargetContext } from "./target.ts";

/** The preview on a phone shows no more than this. */
const MAX_PREVIEW_CHARS = 400;

export async function sendToSlack(
  { url }: NonNullable<Target["slack"]>,
  { notice }: Outgoing,
  { reveal, request, now }: TargetContext,
): Promise<Receipt> {
  checkReply("Slack", await request({ url: await reveal(url), body: JSON.stringify(payloadOf(notice)) }), now());
  return { message: "Slack accepted the message" };
}

/** In rich text a mention or a link is an element of its own, so a `text` element can be neither. */
function payloadOf({ tone, title, reason, facts, command }: Notice): object {
  const text = (content: string, style?: object): object => ({ type: "text", text: content, style });
  const lines = [
    ...facts.map(({ label, value }) => [text(`${label}: `, { bold: true }), text(value, { code: true })]),
    ...(command ? [[text(command, { code: true })]] : []),
  ];
  const details = lines.flatMap((line, index) => (index > 0 ? [text("\n"), ...line] : line));
  const elements = [
    { type: "rich_text_section", elements: [text(`${MARKS[tone]} ${title}`, { bold: true })] },
    { type: "rich_text_preformatted", elements: [text(reason)] },
    ...(details.length > 0 ? [{ type: "rich_text_section", elements: details }] : []),
  ];
  return {
    text: escaped(truncate(`${MARKS[tone]} ${title}: ${reason}`, MAX_PREVIEW_CHARS)),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [{ type: "rich_text", elements }],
  };
}

/** The preview is parsed: `<!channel>` would mention everyone. A zero-width space keeps a bare name or URL from being one. */
function escaped(text: string): string {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/@|:(?=\/\/)/g, "$&\u200b");
}
