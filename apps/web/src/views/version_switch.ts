import { childrenOf } from "../branches";
import type { Chat } from "../chat";
import type { Message } from "../storage/format";
import { element, iconButton, setText } from "./dom";

/** Steps through the versions that editing or regenerating made of one turn. */
export class VersionSwitch {
  private readonly previous = iconButton("left", "Previous version", () => this.step(-1));
  private readonly next = iconButton("right", "Next version", () => this.step(1));
  private readonly label = element("span");
  readonly root = element("span", { class: "versions" }, this.previous, this.label, this.next);

  constructor(
    private readonly chat: Chat,
    private readonly index: number,
    private readonly message: Message,
  ) {}

  update(): void {
    const versions = this.versions();
    const position = versions.indexOf(this.index) + 1;
    this.root.hidden = versions.length < 2;
    setText(this.label, `${position} / ${versions.length}`);
    this.previous.disabled = Boolean(this.chat.running) || position === 1;
    this.next.disabled = Boolean(this.chat.running) || position === versions.length;
  }

  private versions(): number[] {
    return childrenOf(this.chat.conversation.messages, this.message.parent);
  }

  private step(direction: -1 | 1): void {
    const versions = this.versions();
    const target = versions[versions.indexOf(this.index) + direction];
    if (target === undefined) return;
    this.chat.showVersion(target);
    // This switch has left the page with its message, so the focus goes to the one in its place.
    const buttons = document.querySelectorAll<HTMLElement>(`[data-index="${target}"] .versions :enabled`);
    [...buttons].at(direction < 0 ? 0 : -1)?.focus();
  }
}
