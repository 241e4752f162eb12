// What the composer and the message editor share.

export function isTouchDevice(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

/** Safari ends the composition before it sends the key, and marks that key only with code 229. */
export function isComposing(event: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- see above
  return event.isComposing || event.keyCode === 229;
}

export function fitHeight(box: HTMLTextAreaElement): void {
  // The parent holds its height meanwhile, or the conversation above would lose its scroll position.
  const parent = box.parentElement;
  parent?.style.setProperty("min-height", `${parent.offsetHeight}px`);
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  parent?.style.removeProperty("min-height");
}

/** Makes the box grow with its text and submit on Enter. Touch keyboards need Enter for new lines. */
export function setUpTextBox(box: HTMLTextAreaElement, submit: () => void): void {
  box.addEventListener("input", () => fitHeight(box));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    if (isTouchDevice() && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    submit();
  });
}
