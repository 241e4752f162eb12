import type { Chat } from "../chat";
import { byId } from "./dom";
import { PictureTray } from "./picture_tray";
import { fitHeight, isComposing, isTouchDevice, setUpTextBox } from "./text_box";

/** The box for the next message, with Send and Stop. */
export class Composer {
  private readonly box = byId("prompt", HTMLTextAreaElement);
  private readonly send = byId("send", HTMLButtonElement);
  private readonly stop = byId("stop", HTMLButtonElement);
  private readonly tray = new PictureTray(this.box, document.documentElement, () => {
    if (this.chat) this.show(this.chat);
  });
  private chat?: Chat;

  constructor(private readonly actions: { sent: () => void; editLast: () => void }) {
    this.box.before(this.tray.root, this.tray.button);
    setUpTextBox(this.box, () => this.submit());
    byId("composer", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
      this.focus();
    });
    this.stop.addEventListener("click", () => {
      this.chat?.stop();
      this.focus();
    });
    this.box.addEventListener("input", () => {
      if (!this.chat) return;
      this.chat.draft = this.box.value;
      this.show(this.chat);
    });
    this.box.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowUp" || this.box.value || isComposing(event)) return;
      event.preventDefault();
      actions.editLast();
    });
  }

  show(chat: Chat): void {
    this.chat = chat;
    if (this.box.value !== chat.draft) {
      this.box.value = chat.draft;
      fitHeight(this.box);
    }
    if (!chat.running && document.activeElement === this.stop) this.focus();
    this.tray.show(chat.attachments);
    this.send.disabled = !chat.attachments.canSendWith(chat.draft);
    this.send.hidden = Boolean(chat.running);
    this.stop.hidden = !chat.running;
  }

  /** Not on a touch device, where the keyboard would cover the conversation. */
  focus(): void {
    if (!isTouchDevice()) this.box.focus();
  }

  private submit(): void {
    const { chat } = this;
    if (!chat || chat.running || !chat.attachments.canSendWith(chat.draft)) return;
    const text = chat.draft.trimEnd();
    chat.draft = "";
    chat.send(text, chat.attachments.pictures.splice(0));
    this.actions.sent();
  }
}
