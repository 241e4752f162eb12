import type { Chat } from "../chat";
import { MarkdownView } from "../markdown/view";
import { hasText, tokensUsed } from "../reply";
import type { Message } from "../storage/format";
import { copyButton } from "./copy_button";
import { element, iconButton, setText } from "./dom";
import { promptSpeedLine, statsLine, waitingLine } from "./figures";
import { VersionSwitch } from "./version_switch";

function endNote(reply: Message, contextSize = Infinity): string {
  if (reply.finish === undefined) return "This reply is unfinished.";
  if (reply.finish === "stopped") return "Stopped.";
  if (reply.finish !== "length") return reply.content.trim() ? "" : "The model gave an empty reply.";
  return tokensUsed(reply) + 1 >= contextSize
    ? "The reply was cut: the context is full. Start a new chat to go on."
    : "The reply was cut at the token limit. Raise “Max tokens” in the settings and regenerate.";
}

/** A reply of the model: its folded reasoning, its text and its figures. */
export class ReplyMessage {
  readonly root = element("article", { class: "reply", "aria-label": "Reply" });
  private readonly summary = element("summary");
  private readonly thoughts = new MarkdownView();
  private readonly reasoning = element("details", { class: "reasoning" }, this.summary, this.thoughts.root);
  private readonly answer = new MarkdownView();
  private readonly note = element("p", { class: "note" });
  private readonly stats = element("span", { class: "stats" });
  private readonly regenerate: HTMLButtonElement;
  private readonly versions: VersionSwitch;
  private readonly actions: HTMLElement;

  constructor(
    private readonly chat: Chat,
    index: number,
    private readonly reply: Message,
    onAsk: () => void,
  ) {
    this.versions = new VersionSwitch(chat, index, reply);
    this.regenerate = iconButton("regenerate", "Regenerate", () => {
      if (reply.parent === null) return;
      void chat.answer(reply.parent);
      onAsk();
    });
    const copy = copyButton("Copy reply", () => reply.content);
    this.actions = element(
      "div",
      { class: "actions" },
      this.versions.root,
      copy,
      this.regenerate,
      this.stats,
    );
    this.answer.root.classList.add("answer");
    this.root.append(this.reasoning, this.answer.root, this.note, this.actions);
    this.reasoning.addEventListener("toggle", () => this.showThoughts());
  }

  get answerText(): string {
    return this.answer.root.innerText;
  }

  update(contextSize?: number): void {
    this.versions.update();
    this.regenerate.disabled = Boolean(this.chat.running);
    this.showText();
    if (!this.growing) setText(this.note, endNote(this.reply, contextSize));
  }

  /** The part of an update that each new token needs. */
  showText(): void {
    const { reply, growing } = this;
    const { running } = this.chat;
    const thinking = growing && !reply.content;
    this.root.setAttribute("aria-busy", String(growing));
    this.reasoning.hidden = !reply.reasoning?.trim();
    setText(this.summary, thinking ? "Thinking" : "Reasoning");
    this.summary.classList.toggle("working", thinking);
    this.showThoughts();
    this.answer.show(reply.content, growing);
    this.note.classList.toggle("working", growing);
    if (running && growing) setText(this.note, hasText(reply) ? "" : waitingLine(running));
    this.actions.hidden = growing && !hasText(reply);
    setText(this.stats, statsLine(reply.stats));
    this.stats.title = promptSpeedLine(reply.stats);
  }

  private get growing(): boolean {
    return this.chat.running?.reply === this.reply;
  }

  /** Folded reasoning is not drawn at all: it is often most of the text. */
  private showThoughts(): void {
    if (this.reasoning.open) this.thoughts.show(this.reply.reasoning ?? "", this.growing);
  }
}
