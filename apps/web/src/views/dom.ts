import { icon, type IconName } from "./icons";

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** An element of index.html. */
export function byId<Type extends HTMLElement>(id: string, type: new () => Type): Type {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`index.html lacks #${id}`);
  return node;
}

export function onClick(id: string, action: () => void): void {
  byId(id, HTMLElement).addEventListener("click", action);
}

export function textButton(label: string, action: () => void, className = ""): HTMLButtonElement {
  const button = element("button", { type: "button", class: className }, label);
  button.addEventListener("click", action);
  return button;
}

export function iconButton(name: IconName, label: string, action: () => void): HTMLButtonElement {
  const button = element(
    "button",
    { type: "button", class: "icon", "aria-label": label, title: label },
    icon(name),
  );
  button.addEventListener("click", action);
  return button;
}

/** Leaves equal text alone: a rewrite would end a selection, and make a screen reader repeat it. */
export function setText(node: HTMLElement, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

/** Like replaceChildren, but children that stay are not taken out, so they keep the focus. */
export function setChildren(parent: HTMLElement, children: HTMLElement[]): void {
  const wanted = new Set<Element>(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
