import { Attachments } from "../pictures";
import type { Picture } from "../storage/format";
import { element, iconButton, setChildren } from "./dom";
import { announce, showNotice, showOutcome } from "./notices";

const NO_VISION =
  "This model does not read pictures. Serve one that does, with its --mmproj if it is a GGUF file.";

export function thumbnail({ name, url }: Picture): HTMLElement {
  return element("li", {}, element("img", { src: url, alt: name, title: name }));
}

/** The styles hide every Attach button unless the model reads pictures. */
export function offerPictures(offered: boolean): void {
  document.body.classList.toggle("vision", offered);
}

function isOffered(): boolean {
  return document.body.classList.contains("vision");
}

/** The pictures of a message that is being written, and the ways to add one: a button, pasting and dropping. */
export class PictureTray {
  readonly root = element("ul", { class: "pictures", "aria-label": "Attached pictures" });
  readonly button = iconButton("picture", "Attach pictures", () => this.picker.click());
  private readonly picker = element("input", { type: "file", accept: "image/*", multiple: "", hidden: "" });
  private readonly items = new WeakMap<Picture, HTMLElement>();
  private attachments = new Attachments();

  /** `box` has the message's text, and `zone` takes what is dropped. */
  constructor(
    private readonly box: HTMLTextAreaElement,
    zone: HTMLElement,
    private readonly onChange: () => void,
  ) {
    this.button.classList.add("attach");
    this.picker.addEventListener("change", () => {
      void this.add([...(this.picker.files ?? [])]);
      this.picker.value = "";
    });
    box.addEventListener("paste", (event) => {
      const { files = [], types = [] } = event.clipboardData ?? {};
      // Office programs put a picture of the copied text beside it.
      if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      void this.add([...files]);
    });
    // Left to itself, the browser would put the file in the place of the page.
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      zone.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation();
        box.parentElement?.classList.toggle("dropping", type === "dragover" && isOffered());
        if (type === "drop") void this.add([...event.dataTransfer.files]);
      });
    }
  }

  show(attachments: Attachments): void {
    this.attachments = attachments;
    const waiting = attachments.pending > 0 ? [element("li", { class: "working" }, "Reading")] : [];
    setChildren(this.root, [...attachments.pictures.map((picture) => this.itemOf(picture)), ...waiting]);
    this.root.hidden = this.root.childElementCount === 0;
  }

  private itemOf(picture: Picture): HTMLElement {
    const known = this.items.get(picture);
    if (known) return known;
    const item = thumbnail(picture);
    item.append(iconButton("close", `Remove ${picture.name}`, () => this.remove(picture)));
    this.items.set(picture, item);
    return item;
  }

  private remove(picture: Picture): void {
    this.attachments.pictures = this.attachments.pictures.filter((other) => other !== picture);
    this.onChange();
    this.box.focus();
    announce(`Removed ${picture.name}`);
  }

  private async add(files: File[]): Promise<void> {
    if (!isOffered()) {
      showOutcome("pictures", NO_VISION);
      return;
    }
    showNotice("pictures", "");
    const refusals: string[] = [];
    const added = files.map(async (file) => {
      try {
        await this.attachments.add(file);
        announce(`Attached ${file.name}`);
      } catch (error) {
        refusals.push(error instanceof Error ? error.message : String(error));
      }
      this.onChange();
    });
    this.onChange();
    await Promise.all(added);
    if (refusals.length > 0) showOutcome("pictures", refusals.join(" "));
  }
}
