import type { Chat } from "../chat";
import { runDialog } from "./dialog";
import { byId, element, iconButton, setChildren, setText } from "./dom";

interface Row {
  root: HTMLElement;
  link: HTMLAnchorElement;
}

function mentions({ conversation }: Chat, query: string): boolean {
  const has = (text: string) => text.toLowerCase().includes(query);
  return has(conversation.title) || conversation.messages.some((message) => has(message.content));
}

async function rename(chat: Chat): Promise<void> {
  const input = byId("rename-text", HTMLInputElement);
  input.value = chat.conversation.title;
  const submitted = runDialog("rename");
  input.select();
  if ((await submitted) && input.value.trim()) chat.rename(input.value.trim());
}

/** The conversations in the sidebar, with search. */
export class ConversationList {
  private readonly search = byId("search", HTMLInputElement);
  private readonly rows = new WeakMap<Chat, Row>();
  private chats: Chat[] = [];

  constructor(private readonly actions: { chosen: () => void; delete: (chat: Chat) => void }) {
    this.search.addEventListener("input", () => this.filter());
  }

  show(chats: Chat[], current: Chat): void {
    this.chats = chats;
    for (const chat of chats) {
      const { link } = this.rowOf(chat);
      link.href = `#${encodeURIComponent(chat.id)}`;
      link.title = chat.conversation.title;
      setText(link, chat.conversation.title);
      link.setAttribute("aria-current", chat === current ? "page" : "false");
      link.classList.toggle("working", Boolean(chat.running));
    }
    this.filter();
  }

  private filter(): void {
    const query = this.search.value.trim().toLowerCase();
    const rows = this.chats.filter((chat) => mentions(chat, query)).map((chat) => this.rowOf(chat).root);
    const none = element("li", { class: "none" }, query ? "Nothing matches." : "No conversations yet.");
    setChildren(byId("conversations", HTMLElement), rows.length > 0 ? rows : [none]);
  }

  private rowOf(chat: Chat): Row {
    const known = this.rows.get(chat);
    if (known) return known;
    const link = element("a", { dir: "auto" });
    link.addEventListener("click", this.actions.chosen);
    const root = element(
      "li",
      {},
      link,
      iconButton("edit", "Rename", () => void rename(chat)),
      iconButton("trash", "Delete", () => void this.confirmDelete(chat)),
    );
    this.rows.set(chat, { root, link });
    return { root, link };
  }

  private async confirmDelete(chat: Chat): Promise<void> {
    byId("delete-name", HTMLElement).textContent = `“${chat.conversation.title}” will be gone for good.`;
    if (!(await runDialog("delete"))) return;
    this.actions.delete(chat);
    byId("new-chat", HTMLElement).focus();
  }
}
