import type { NotificationSpec, NotificationStatus } from "../../shared/kinds/notification/kind.ts";
import { plain } from "../terminal/text.ts";
import type { View } from "./view.ts";

export const notificationView: View<NotificationSpec, NotificationStatus> = {
  frame: ({ spec: { event, target }, startedBy }) =>
    event ? [plain(`Tells ${target} of "${event["detail-type"]}", from ${startedBy}`)] : [],
  news: () => [],
};
