// Brings nodes on show up to date in place, which keeps the selection, the focus and scroll positions.

function sameShell(a: Node, b: Node): boolean {
  return a.cloneNode(false).isEqualNode(b.cloneNode(false));
}

function patchNode(shown: ChildNode, wanted: ChildNode): void {
  if (shown instanceof Text && wanted instanceof Text) {
    if (!wanted.data.startsWith(shown.data)) shown.data = wanted.data;
    else if (wanted.length > shown.length) shown.appendData(wanted.data.slice(shown.length));
  } else if (shown instanceof HTMLButtonElement && wanted instanceof HTMLButtonElement) {
    // A copy button is the same in every block, and may be showing its tick.
  } else if (!shown.isEqualNode(wanted)) {
    if (sameShell(shown, wanted)) patchChildren(shown, [...wanted.childNodes]);
    else shown.replaceWith(wanted);
  }
}

/** Makes the children of `parent`, from number `first` on, equal to `wanted`. */
export function patchChildren(parent: Node, wanted: ChildNode[], first = 0): void {
  const shown = [...parent.childNodes].slice(first);
  wanted.forEach((node, index) => {
    const old = shown[index];
    if (old) patchNode(old, node);
    else parent.appendChild(node);
  });
  for (const extra of shown.slice(wanted.length)) extra.remove();
}
