import type { Chat, ChatEvent } from "./chat";
import { Library } from "./library";
import { Connection } from "./server/connection";
import { setUpBackupButtons } from "./views/backup_buttons";
import { Composer } from "./views/composer";
import { ConversationList } from "./views/conversation_list";
import { onClick } from "./views/dom";
import { Drawer } from "./views/drawer";
import { Follower } from "./views/follower";
import { askForKey } from "./views/key_dialog";
import { announce, showOutcome } from "./views/notices";
import { offerPictures } from "./views/picture_tray";
import { editSettings } from "./views/settings_dialog";
import { showConnection, showContextUse, showStorageState } from "./views/status";
import { isComposing } from "./views/text_box";
import { applyTheme } from "./views/theme";
import { Transcript } from "./views/transcript";

/** Ties the views to the conversation on show, which the address names after its "#". */
export class App {
  private readonly library = new Library((chat, event) => this.onChatEvent(chat, event));
  private readonly connection = new Connection(() => this.show());
  private readonly drawer = new Drawer();
  private readonly follower = new Follower();
  private readonly transcript = new Transcript({
    asked: () => this.attend(),
    enterKey: () => void this.enterKey(true),
    newChat: () => this.newChat(),
  });
  private readonly composer = new Composer({
    sent: () => this.follower.resume(),
    editLast: () => this.transcript.editLast(),
  });
  private readonly list = new ConversationList({
    chosen: () => this.drawer.uncover(),
    delete: (chat) => this.delete(chat),
  });
  private blank = this.library.blankChat();
  private chat = this.blank;

  async start(): Promise<void> {
    onClick("new-chat", () => this.newChat());
    onClick("open-settings", () => void editSettings(this.connection.props));
    onClick("open-key", () => void this.enterKey(false));
    setUpBackupButtons(this.library, () => {
      this.drawer.uncover();
      this.reload();
    });
    addEventListener("hashchange", () => this.openAddressed());
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("storage", () => this.reload());
    addEventListener("pageshow", () => this.reload()); // a page in the back-forward cache hears no events
    addEventListener("beforeunload", (event) => {
      if (this.library.unsaved().length > 0) event.preventDefault();
    });
    // Unlike the events of unloading, this one also comes when a phone puts the browser away.
    document.addEventListener("visibilitychange", () => {
      for (const chat of this.library.newestFirst()) chat.saveRunningReply();
    });

    this.library.load();
    this.openAddressed();
    if ((await this.connection.refresh()) === "key") await this.enterKey(true);
  }

  private show(): void {
    const { chat, connection } = this;
    this.transcript.show(chat, connection.contextSize);
    this.composer.show(chat);
    this.list.show(this.library.newestFirst(), chat);
    showConnection(connection);
    offerPictures(connection.props.modalities?.vision === true);
    showContextUse(chat, connection.contextSize);
    showStorageState(this.library);
    document.title = chat.conversation.title ? `${chat.conversation.title} · suri` : "suri";
  }

  private address(): string {
    return this.chat === this.blank
      ? location.pathname + location.search
      : `#${encodeURIComponent(this.chat.id)}`;
  }

  private open(chat: Chat): void {
    this.chat = chat;
    history.replaceState(null, "", this.address());
    this.show();
    this.attend();
  }

  private openAddressed(): void {
    const named = (chat: Chat) => location.hash === `#${encodeURIComponent(chat.id)}`;
    this.open(this.library.newestFirst().find(named) ?? this.blank);
  }

  private attend(): void {
    this.follower.resume();
    this.composer.focus();
  }

  private newChat(): void {
    this.drawer.uncover();
    if (this.chat !== this.blank) history.pushState(null, "");
    this.open(this.blank);
  }

  private delete(chat: Chat): void {
    this.library.delete(chat);
    if (chat === this.chat) this.open(this.blank);
    else this.show();
  }

  /** Takes in what another tab stored. */
  private reload(): void {
    applyTheme();
    this.library.load(this.transcript.editing ? this.chat : undefined);
    if (this.chat === this.blank || this.library.has(this.chat)) {
      this.show();
    } else {
      this.blank.draft ||= this.chat.draft;
      this.blank.attachments.pictures.push(...this.chat.attachments.pictures);
      this.open(this.blank);
    }
  }

  private async enterKey(refused: boolean): Promise<void> {
    const entered = await askForKey(this.connection, refused);
    if (entered && this.chat.failed?.failure.kind === "key") this.chat.retry();
  }

  private onChatEvent(chat: Chat, event: ChatEvent): void {
    if (event === "grew") {
      if (chat === this.chat) this.transcript.showGrowth();
      return;
    }
    if (event === "copied") {
      showOutcome("copied", "Another tab changed this conversation too. Both are kept; this one as a copy.");
    }
    const gotItsId = chat === this.blank || event === "copied";
    if (chat === this.blank) this.blank = this.library.blankChat();
    if (gotItsId && chat === this.chat) history.replaceState(null, "", this.address());
    this.show();
    if (event === "ended") this.onReplyEnd(chat);
  }

  private onReplyEnd(chat: Chat): void {
    void this.connection.refresh(); // the server may have gone, or come back with another model
    if (chat !== this.chat) return;
    if (chat.failed?.failure.kind === "key") void this.enterKey(true);
    // A screen reader gets the reply once it is whole; token by token it would stutter.
    if (!chat.failed) announce(this.transcript.lastReply?.answerText ?? "Stopped");
  }

  private onKey(event: KeyboardEvent): void {
    if (event.defaultPrevented || isComposing(event) || document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") {
      if (this.drawer.covering) this.drawer.uncover();
      else this.chat.stop();
    } else if ((event.ctrlKey || event.metaKey) && event.shiftKey && event.key.toLowerCase() === "o") {
      event.preventDefault();
      this.newChat();
    }
  }
}
