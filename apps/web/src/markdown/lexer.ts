// marked serves only to cut text into tokens. Its HTML renderer is never called.
import { marked } from "marked";

// marked turns leading tabs into spaces, which breaks a Makefile. In fenced code this noncharacter
// stands in for them.
const TAB_STAND_IN = "\ufdd0";
const FENCE = /^([ \t]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const MAY_CONTINUE_BLOCK = /^(\s|[-*+]\s|\d+[.)]\s|$)/;

/** Knows no HTML, so tags are text like any other. */
class TextOnlyTokenizer extends marked.Tokenizer<undefined> {
  override html = () => undefined;
  override tag = () => undefined;
}

interface Fence {
  indent: string;
  marks: string;
}

/** Visits each line with the indentation of the code fence that it is in. Returns the fence left open. */
function scanLines(text: string, visit: (line: string, fenceIndent?: string) => void): Fence | undefined {
  let open: Fence | undefined;
  for (const line of text.split("\n")) {
    visit(line, open?.indent);
    const [, indent = "", marks, rest = ""] = FENCE.exec(line.trimEnd()) ?? [];
    if (!marks) continue;
    if (!open) open = { indent: indent.replace(/\S/g, " "), marks };
    else if (marks.startsWith(open.marks) && !rest && !indent.trim()) open = undefined;
  }
  return open;
}

export function lex(text: string): marked.Token[] {
  const lines: string[] = [];
  const open = scanLines(text, (line, indent) => {
    if (indent === undefined || !line.startsWith(indent)) lines.push(line);
    else lines.push(indent + line.slice(indent.length).replaceAll("\t", TAB_STAND_IN));
  });
  // marked takes a fence that is still open for a paragraph, unless a newline ends it.
  if (open) lines.splice(lines.at(-1)?.trim() ? lines.length : -1, 1, open.indent + open.marks);
  const tokenizer = new TextOnlyTokenizer() as unknown as marked.Tokenizer;
  return new marked.Lexer({ gfm: true, breaks: true, mangle: false, tokenizer }).lex(lines.join("\n"));
}

export function restoreTabs(text: string): string {
  return text.replaceAll(TAB_STAND_IN, "\t");
}

/** The length of the leading blocks that no further text can change, link definitions aside. */
export function settledLength(text: string): number {
  let settled = 0;
  let offset = 0;
  let afterBlank = false;
  scanLines(text, (line, fenceIndent) => {
    const whole = offset + line.length < text.length;
    if (afterBlank && whole && fenceIndent === undefined && !MAY_CONTINUE_BLOCK.test(line)) settled = offset;
    afterBlank = line.trim() === "";
    offset += line.length + 1;
  });
  return settled;
}
