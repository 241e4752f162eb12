import { byId, onClick } from "./dom";

const NEAR_END_PX = 24;

/** Keeps the end of the conversation in view, until the user scrolls up. */
export class Follower {
  private readonly scroller = byId("scroller", HTMLElement);
  private readonly button = byId("to-end", HTMLButtonElement);
  private following = true;
  private lastTop = 0;

  constructor() {
    onClick("to-end", () => this.resume());
    this.scroller.addEventListener("scroll", () => this.noteScroll());
    const observer = new ResizeObserver(() => this.follow());
    observer.observe(this.scroller);
    observer.observe(byId("transcript", HTMLElement));
    // What the user unfolds should stay under the pointer.
    this.scroller.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary")) this.following = false;
    });
  }

  resume(): void {
    this.following = true;
    this.lastTop = this.scroller.scrollTop;
    this.follow();
  }

  private get gap(): number {
    return this.scroller.scrollHeight - this.scroller.scrollTop - this.scroller.clientHeight;
  }

  private noteScroll(): void {
    const top = this.scroller.scrollTop;
    // Content that shrinks also moves the view up, but leaves no gap.
    if (top < this.lastTop && this.gap > 2) this.following = false;
    else if (this.gap <= (top > this.lastTop ? NEAR_END_PX : 2)) this.following = true;
    this.lastTop = top;
    this.button.hidden = this.following || this.gap <= NEAR_END_PX;
  }

  private follow(): void {
    this.noteScroll(); // the event of the user's last scroll may still be on its way
    if (!this.following) return;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.lastTop = this.scroller.scrollTop;
  }
}
