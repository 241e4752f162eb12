import { Chat, type ChatEvent } from "./chat";
import { readConversation, storedIds } from "./storage/conversations";
import { parseConversation, type Unreadable } from "./storage/format";

/** All conversations of this browser. Items that cannot be read are counted and left alone. */
export class Library {
  unreadable: Unreadable[] = [];
  private readonly chats = new Set<Chat>();

  constructor(private readonly onEvent: (chat: Chat, event: ChatEvent) => void) {}

  /** It joins the library with its first message. */
  blankChat(): Chat {
    return new Chat(this.report);
  }

  newestFirst(): Chat[] {
    return [...this.chats].sort((a, b) => b.conversation.updated - a.conversation.updated);
  }

  has(chat: Chat): boolean {
    return this.chats.has(chat);
  }

  unsaved(): Chat[] {
    return [...this.chats].filter((chat) => chat.unsaved);
  }

  delete(chat: Chat): void {
    chat.delete();
    this.chats.delete(chat);
    for (const waiting of this.unsaved()) waiting.save(); // there may be room now
  }

  /** Takes in what other tabs did. A chat with work in hand keeps its own state; see Chat.save. */
  load(beingEdited?: Chat): void {
    const known = new Map([...this.chats].map((chat) => [chat.id, chat]));
    this.unreadable = [];
    for (const id of new Set([...storedIds(), ...known.keys()])) {
      const chat = known.get(id);
      const text = readConversation(id);
      if (chat && (text === chat.storedText || chat.running || chat.unsaved || chat === beingEdited))
        continue;
      const conversation = text === null ? null : parseConversation(text);
      if (conversation === null || typeof conversation === "string") {
        if (conversation) this.unreadable.push(conversation);
        if (chat) this.chats.delete(chat);
      } else if (chat) {
        chat.conversation = conversation;
        chat.storedText = text;
        chat.failed = undefined;
      } else {
        this.chats.add(new Chat(this.report, id, conversation, text));
      }
    }
  }

  private readonly report = (chat: Chat, event: ChatEvent): void => {
    if (event === "saved" || event === "copied") this.chats.add(chat);
    if (event === "copied") this.load(); // brings back the other tab's version
    this.onEvent(chat, event);
  };
}
