import type { Chat } from "../chat";
import { Attachments } from "../pictures";
import { picturesOf, type Message } from "../storage/format";
import { copyButton } from "./copy_button";
import { element, iconButton, textButton } from "./dom";
import { PictureTray, thumbnail } from "./picture_tray";
import { fitHeight, isComposing, setUpTextBox } from "./text_box";
import { VersionSwitch } from "./version_switch";

/** A message of the user, which can turn into an editor. */
export class UserMessage {
  readonly root = element("article", { class: "user", "aria-label": "You" });
  private readonly editButton = iconButton("edit", "Edit", () => this.edit());
  private readonly versions: VersionSwitch;
  private readonly atRest: HTMLElement[];
  private editor?: { box: HTMLTextAreaElement; send: HTMLButtonElement };

  constructor(
    private readonly chat: Chat,
    index: number,
    private readonly message: Message,
    private readonly onAsk: () => void,
  ) {
    this.versions = new VersionSwitch(chat, index, message);
    const copy = copyButton("Copy message", () => message.content);
    const pictures = picturesOf(chat.conversation, message).map(thumbnail);
    this.atRest = [
      ...(pictures.length > 0
        ? [element("ul", { class: "pictures", "aria-label": "Pictures" }, ...pictures)]
        : []),
      ...(message.content ? [element("div", { class: "bubble", dir: "auto" }, message.content)] : []),
      element("div", { class: "actions" }, copy, this.editButton, this.versions.root),
    ];
    this.root.append(...this.atRest);
  }

  get editing(): boolean {
    return this.editor !== undefined;
  }

  update(): void {
    this.versions.update();
    this.editButton.disabled = Boolean(this.chat.running);
    if (this.editor) this.editor.send.disabled = Boolean(this.chat.running);
  }

  edit(): void {
    if (this.chat.running) return;
    const { box } = this.editor ?? this.openEditor();
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  }

  private openEditor(): NonNullable<UserMessage["editor"]> {
    const box = element("textarea", { dir: "auto", rows: "1", "aria-label": "Edited message" });
    box.value = this.message.content;
    const attachments = new Attachments(picturesOf(this.chat.conversation, this.message));
    setUpTextBox(box, () => this.submit(box.value, attachments));
    const send = textButton("Send", () => this.submit(box.value, attachments), "primary");
    const cancel = textButton("Cancel", () => this.closeEditor());
    const frame = element("div", { class: "editor" });
    const tray: PictureTray = new PictureTray(box, frame, () => tray.show(attachments));
    tray.show(attachments);
    frame.append(tray.root, box, element("div", { class: "buttons" }, tray.button, cancel, send));
    frame.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || isComposing(event)) return;
      event.preventDefault();
      this.closeEditor();
    });
    this.root.replaceChildren(frame);
    fitHeight(box);
    return (this.editor = { box, send });
  }

  private closeEditor(): void {
    this.editor = undefined;
    this.root.replaceChildren(...this.atRest);
    this.editButton.focus();
  }

  private submit(text: string, attachments: Attachments): void {
    if (!attachments.canSendWith(text) || this.chat.running) return;
    this.closeEditor();
    this.chat.send(text.trimEnd(), attachments.pictures, this.message.parent);
    this.onAsk();
  }
}
