import { byId, onClick } from "./dom";

/** Opens and closes the sidebar: a column on a wide screen, a drawer over the chat on a narrow one. */
export class Drawer {
  private readonly narrow = matchMedia("(max-width: 760px)"); // as in layout.css
  private readonly toggle = byId("toggle-sidebar", HTMLButtonElement);
  private open = false;

  constructor() {
    onClick("toggle-sidebar", () => this.set(!this.open));
    onClick("close-sidebar", () => this.uncover());
    onClick("scrim", () => this.uncover());
    this.narrow.addEventListener("change", () => this.set(!this.narrow.matches));
    this.set(!this.narrow.matches);
  }

  get covering(): boolean {
    return this.open && this.narrow.matches;
  }

  uncover(): void {
    if (!this.covering) return;
    this.set(false);
    this.toggle.focus();
  }

  private set(open: boolean): void {
    this.open = open;
    document.body.dataset.sidebar = open ? "open" : "closed";
    this.toggle.setAttribute("aria-expanded", String(open));
    byId("main", HTMLElement).inert = this.covering;
    if (this.covering) byId("close-sidebar", HTMLElement).focus();
  }
}
