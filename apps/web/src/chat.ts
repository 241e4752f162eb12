import { newestUnder, turnsTo } from "./branches";
import { Attachments } from "./pictures";
import { addChunk, hasText } from "./reply";
import { Failure, streamReply, type Chunk } from "./server/api";
import { newId, readConversation, writeConversation } from "./storage/conversations";
import { keepPicture, type Conversation, type Message, type Picture } from "./storage/format";
import { loadSettings } from "./storage/settings";

const SAVE_EVERY_MS = 3000;
const TITLE_LENGTH = 60;

/** "grew" is more text in the running reply; "copied" is a save that met another tab's change. */
export type ChatEvent = "changed" | "grew" | "ended" | "saved" | "copied";

export interface Running {
  reply: Message;
  abort: AbortController;
  progress?: Chunk["prompt_progress"];
}

function titleFrom(text: string): string {
  const letters = Array.from(text.trim().replace(/\s+/g, " "));
  return letters.slice(0, TITLE_LENGTH).join("") + (letters.length > TITLE_LENGTH ? "…" : "");
}

/** One conversation in use: what the user can do to it, and its running reply. */
export class Chat {
  running?: Running;
  /** Why the last request failed, and the message that it was to answer. */
  failed?: { failure: Failure; question: number };
  /** Storage refused the last save. */
  unsaved = false;
  draft = "";
  attachments = new Attachments();
  private deleted = false;

  constructor(
    private readonly report: (chat: Chat, event: ChatEvent) => void,
    public id = newId(),
    public conversation: Conversation = { version: 1, title: "", updated: 0, messages: [], leaf: null },
    /** The item as this tab last read or wrote it. */
    public storedText: string | null = null,
  ) {}

  get lastMessage(): Message | undefined {
    return this.conversation.messages[this.conversation.leaf ?? -1];
  }

  /** Adds a message after `parent` and asks for a reply. An earlier parent makes it an edit. */
  send(content: string, pictures: Picture[], parent = this.conversation.leaf): void {
    if (this.running) return;
    this.conversation.title ||= titleFrom(content || (pictures[0]?.name ?? ""));
    const message: Message = { parent, role: "user", content };
    if (pictures.length > 0)
      message.pictures = pictures.map((picture) => keepPicture(this.conversation, picture));
    const question = this.append(message);
    this.save();
    void this.answer(question);
  }

  async answer(question: number): Promise<void> {
    if (this.running) return;
    const { conversation } = this;
    const { systemPrompt, sampling } = loadSettings();
    const turns = turnsTo(conversation, question, systemPrompt);
    const leafBefore = conversation.leaf;
    const reply: Message = { parent: question, role: "assistant", content: "" };
    const running: Running = { reply, abort: new AbortController() };
    this.append(reply);
    this.running = running;
    this.failed = undefined;
    this.report(this, "changed");

    const saver = setInterval(() => this.saveRunningReply(), SAVE_EVERY_MS);
    try {
      await streamReply(turns, sampling, running.abort.signal, (chunk) => {
        addChunk(reply, chunk);
        running.progress = chunk.prompt_progress ?? running.progress;
        this.report(this, "grew");
      });
      reply.finish ??= "stop";
    } catch (error) {
      const failure = error instanceof Failure ? error : new Failure("other", String(error));
      if (running.abort.signal.aborted) reply.finish ??= "stopped";
      else this.failed = { failure, question };
      if (!hasText(reply)) {
        conversation.messages.pop();
        conversation.leaf = leafBefore;
      }
    }
    clearInterval(saver);
    running.abort.abort(); // frees the connection if the stream was left early
    this.running = undefined;
    this.save();
    this.report(this, "ended");
  }

  retry(): void {
    const question = this.failed?.question ?? this.conversation.leaf;
    if (question !== null) void this.answer(question);
  }

  stop(): void {
    this.running?.abort.abort();
  }

  showVersion(index: number): void {
    if (this.running) return;
    this.conversation.leaf = newestUnder(this.conversation.messages, index);
    this.failed = undefined;
    this.save();
    this.report(this, "changed");
  }

  rename(title: string): void {
    this.conversation.title = title;
    this.save();
  }

  delete(): void {
    this.deleted = true;
    this.stop();
    writeConversation(this.id, null);
  }

  saveRunningReply(): void {
    if (this.running && hasText(this.running.reply)) this.save();
  }

  /** Never replaces text that this tab has not seen: the conversation then moves to a new item. */
  save(): void {
    if (this.deleted) return;
    const found = readConversation(this.id);
    const conflict = found !== null && found !== this.storedText;
    if (conflict) {
      this.id = newId();
      this.conversation.title += " (copy)";
    }
    const text = JSON.stringify(this.conversation);
    this.unsaved = !writeConversation(this.id, text);
    if (!this.unsaved) this.storedText = text;
    this.report(this, conflict ? "copied" : "saved");
  }

  private append(message: Message): number {
    this.conversation.updated = Date.now();
    return (this.conversation.leaf = this.conversation.messages.push(message) - 1);
  }
}
