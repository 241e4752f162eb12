import * as read from "./arguments";
import type { Handle } from "./NativeSuri";
import native from "./NativeSuri";
import type { DetokenizeResult, TokenizeResult, TokenPiece } from "./types";

function spell(model: Handle, tokens: number[], continues: boolean): string {
  return JSON.parse(native.detokenize(model, tokens, continues)) as string;
}

function describe(model: Handle, id: number): TokenPiece {
  const bytes = native.tokenBytes(model, id);
  const text = spell(model, [id], true);
  try {
    decodeURIComponent(bytes.map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join(""));
    return { id, text, piece: text };
  } catch {
    return { id, text, piece: bytes }; // they make no whole characters
  }
}

export function tokenize(model: Handle, given: unknown): TokenizeResult {
  const options = read.object(given, "options");
  const content = read.text(options.content, "content");
  const addSpecial = read.optional(options.add_special, "add_special", read.flag) ?? false;
  const withPieces = read.optional(options.with_pieces, "with_pieces", read.flag);
  const ids = native.tokenize(model, content, addSpecial);
  return { tokens: withPieces ? ids.map((id) => describe(model, id)) : ids, count: ids.length };
}

export function detokenize(model: Handle, vocabulary: number, given: unknown): DetokenizeResult {
  const readId = read.integer(0, vocabulary - 1);
  const ids = read.list(read.object(given, "options").tokens, "tokens").map((token, index) => {
    const id = typeof token === "object" && token !== null && "id" in token ? token.id : token;
    return readId(id, `tokens[${index}]`);
  });
  const text = spell(model, ids, false);
  return { text, content: text };
}
