// Markdown as DOM nodes. Text from the model reaches the page only as text nodes and checked links.
import type { marked } from "marked";
import { copyButton } from "../views/copy_button";
import { element } from "../views/dom";
import { decodeEntities } from "./entities";
import { lex, restoreTabs } from "./lexer";

const SAFE_PROTOCOLS = ["http:", "https:", "mailto:"];
// The page's own title is the h1.
const HEADINGS = ["h2", "h3", "h4", "h5", "h6"] as const;

function plain(escaped: string): string {
  return restoreTabs(decodeEntities(escaped));
}

function safeAddress(href: string): string | undefined {
  try {
    const url = new URL(plain(href));
    return SAFE_PROTOCOLS.includes(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

function link(href: string, label: (Node | string)[]): Node {
  const address = safeAddress(href);
  if (!address) return element("span", {}, ...label);
  const attributes = { href: address, title: address, target: "_blank", rel: "noopener noreferrer" };
  return element("a", attributes, ...label);
}

function inline(token: marked.Token): Node | string {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return element(token.type, {}, ...token.tokens.map(inline));
    case "codespan":
      return element("code", {}, plain(token.text));
    case "br":
      return element("br");
    case "link":
      return link(token.href, token.tokens.map(inline));
    case "image": // loading it would let a reply send the conversation elsewhere
      return link(token.href, [token.text ? `Image: ${plain(token.text)}` : "Image"]);
    case "text":
    case "escape":
      return plain(token.text);
    default:
      return token.raw;
  }
}

function codeBlock(token: marked.Tokens.Code): HTMLElement {
  const code = element("code", {}, restoreTabs(token.text));
  const language = element("span", {}, token.lang?.split(/\s/)[0] ?? "");
  const copy = copyButton("Copy code", () => code.textContent ?? "");
  return element(
    "figure",
    { class: "code", dir: "ltr" },
    element("figcaption", {}, language, copy),
    element("pre", { tabindex: "0" }, code),
  );
}

function listItem(item: marked.Tokens.ListItem): HTMLElement {
  const content = blocks(item.tokens);
  // dir=auto looks past children that have their own, so the list would find no text to go by.
  content[0]?.removeAttribute("dir");
  if (!item.task) return element("li", {}, ...content);
  const box = element("input", { type: "checkbox", disabled: "", "aria-label": "Done" });
  box.defaultChecked = item.checked === true;
  return element("li", { class: "task" }, box, ...content);
}

function list(token: marked.Tokens.List): HTMLElement {
  const attributes = { dir: "auto", class: token.loose ? "loose" : "tight" };
  const items = token.items.map(listItem);
  if (!token.ordered) return element("ul", attributes, ...items);
  return element("ol", { ...attributes, start: String(token.start) }, ...items);
}

function table(token: marked.Tokens.Table): HTMLElement {
  const row = (tag: "th" | "td", cells: marked.Tokens.TableCell[]) =>
    element(
      "tr",
      {},
      ...cells.map((cell, column) =>
        element(tag, { class: token.align[column] ?? "" }, ...cell.tokens.map(inline)),
      ),
    );
  const head = element("thead", {}, row("th", token.header));
  const body = element("tbody", {}, ...token.rows.map((cells) => row("td", cells)));
  return element("div", { class: "table", tabindex: "0", dir: "auto" }, element("table", {}, head, body));
}

function quote(token: marked.Tokens.Blockquote): HTMLElement {
  const content = blocks(token.tokens);
  content[0]?.removeAttribute("dir"); // as in listItem
  return element("blockquote", { dir: "auto" }, ...content);
}

function block(token: marked.Token): HTMLElement {
  switch (token.type) {
    case "heading":
      return element(HEADINGS[token.depth - 1] ?? "h6", { dir: "auto" }, ...token.tokens.map(inline));
    case "code":
      return codeBlock(token);
    case "list":
      return list(token);
    case "table":
      return table(token);
    case "blockquote":
      return quote(token);
    case "hr":
      return element("hr");
    default:
      return element(
        "p",
        { dir: "auto" },
        ...("tokens" in token && token.tokens ? token.tokens : [token]).map(inline),
      );
  }
}

function blocks(tokens: marked.Token[]): HTMLElement[] {
  return tokens.filter((token) => token.type !== "space").map(block);
}

export function markdownNodes(text: string): HTMLElement[] {
  try {
    return blocks(lex(text));
  } catch {
    // Thousands of nested quotes overflow the lexer's stack.
    return [element("p", { class: "verbatim", dir: "auto" }, text)];
  }
}
