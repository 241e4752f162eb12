import { branchTo } from "../branches";
import type { Chat } from "../chat";
import type { Message } from "../storage/format";
import { byId, setChildren } from "./dom";
import { problemCard, type ProblemActions } from "./problem";
import { ReplyMessage } from "./reply_message";
import { UserMessage } from "./user_message";

// Drawing a growing reply may take one part in this many of the time; the model needs the processor.
const REST_FACTOR = 8;
const MIN_REST_MS = 30;

/** The messages of the branch on show. */
export class Transcript {
  private views = new Map<Message, UserMessage | ReplyMessage>();
  private problem: unknown;
  private drawPending = false;
  private nextDraw = 0;

  constructor(private readonly actions: ProblemActions) {}

  get editing(): boolean {
    return [...this.views.values()].some((view) => view instanceof UserMessage && view.editing);
  }

  get lastReply(): ReplyMessage | undefined {
    const last = [...this.views.values()].at(-1);
    return last instanceof ReplyMessage ? last : undefined;
  }

  show(chat: Chat, contextSize?: number): void {
    const { messages, leaf } = chat.conversation;
    const old = this.views;
    this.views = new Map();
    for (const [index, message] of branchTo(messages, leaf)) {
      const View = message.role === "user" ? UserMessage : ReplyMessage;
      const view = old.get(message) ?? new View(chat, index, message, this.actions.asked);
      view.root.dataset.index = String(index);
      view.update(contextSize);
      this.views.set(message, view);
    }
    setChildren(
      byId("messages", HTMLElement),
      Array.from(this.views.values(), (view) => view.root),
    );
    byId("welcome", HTMLElement).hidden = this.views.size > 0;
    this.showProblem(chat);
  }

  /** However many tokens arrive meanwhile, they are drawn together. */
  showGrowth(): void {
    if (this.drawPending) return;
    this.drawPending = true;
    const draw = () => {
      const start = performance.now();
      this.drawPending = false;
      this.lastReply?.showText();
      const end = performance.now();
      this.nextDraw = end + Math.max(MIN_REST_MS, (end - start) * REST_FACTOR);
    };
    setTimeout(() => requestAnimationFrame(draw), this.nextDraw - performance.now());
  }

  editLast(): void {
    [...this.views.values()].findLast((view) => view instanceof UserMessage)?.edit();
  }

  private showProblem(chat: Chat): void {
    const problem = chat.failed ?? (chat.lastMessage?.role === "user" ? chat.lastMessage : undefined);
    if (problem === this.problem) return;
    this.problem = problem;
    setChildren(byId("problem", HTMLElement), problem ? [problemCard(chat, this.actions)] : []);
  }
}
