// Messages about the page itself, above the conversation or for screen readers alone.
import { byId, element, iconButton } from "./dom";

const notices = new Map<string, { text: string; node: HTMLElement }>();

/** One notice a topic; an empty text clears it. A dismissed one returns only when its text changes. */
export function showNotice(topic: string, text: string): void {
  const old = notices.get(topic);
  if ((old?.text ?? "") === text) return;
  old?.node.remove();
  notices.delete(topic);
  if (!text) return;
  const node = element("div", { class: "notice", role: "alert" }, element("p", {}, text));
  node.append(iconButton("close", "Dismiss", () => node.remove()));
  notices.set(topic, { text, node });
  byId("notices", HTMLElement).append(node);
}

/** For the outcome of an action, which is news each time. */
export function showOutcome(topic: string, text: string): void {
  showNotice(topic, "");
  showNotice(topic, text);
}

export function announce(text: string): void {
  byId("announcer", HTMLElement).replaceChildren(element("p", {}, text));
}
