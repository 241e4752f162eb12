import { element, iconButton } from "./dom";
import { icon } from "./icons";
import { announce, showOutcome } from "./notices";

const TICK_MS = 1500;

function copyBySelection(text: string): boolean {
  const focused = document.activeElement;
  const area = document.body.appendChild(element("textarea", { class: "unseen", readonly: "" }, text));
  area.select();
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- nothing else works on plain HTTP
  const copied = document.execCommand("copy");
  area.remove();
  if (focused instanceof HTMLElement) focused.focus();
  return copied;
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // navigator.clipboard exists only on HTTPS and localhost.
    return copyBySelection(text);
  }
}

export function copyButton(label: string, text: () => string): HTMLButtonElement {
  const button = iconButton("copy", label, () => void copy(text()).then(finish));
  function finish(copied: boolean): void {
    if (!copied) {
      showOutcome("copy", "The browser refused to copy. Select the text and copy it yourself.");
      return;
    }
    announce("Copied");
    button.replaceChildren(icon("check"));
    setTimeout(() => button.replaceChildren(icon("copy")), TICK_MS);
  }
  return button;
}
