import { element } from "../views/dom";
import { settledLength } from "./lexer";
import { markdownNodes } from "./nodes";
import { patchChildren } from "./patch";

/** Shows a text that may grow. While it does, only its last blocks are lexed and drawn again. */
export class MarkdownView {
  readonly root = element("div", { class: "markdown" });
  private text = "";
  private growing = false;
  private settledText = 0;
  private settledNodes = 0;

  show(text: string, growing: boolean): void {
    if (text === this.text && growing === this.growing) return;
    this.text = text;
    this.growing = growing;
    if (!growing) {
      // Once as a whole, since a link's definition can stand far from its use.
      this.settledText = this.settledNodes = 0;
      this.draw(text);
      return;
    }
    const tail = text.slice(this.settledText);
    const length = settledLength(tail);
    if (length > 0) {
      const settled = markdownNodes(tail.slice(0, length));
      patchChildren(this.root, settled, this.settledNodes);
      this.settledNodes += settled.length;
      this.settledText += length;
    }
    this.draw(tail.slice(length));
  }

  private draw(text: string): void {
    patchChildren(this.root, markdownNodes(text), this.settledNodes);
  }
}
