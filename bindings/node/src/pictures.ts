// Pictures in prompts and in messages.
import * as check from "./checks";
import type { Fields } from "./checks";
import type { PromptFacts } from "./native";
import type { TokenizeResult } from "./results";

export const MARKER = "<__media__>";

const PICTURE_TYPES: unknown[] = ["image_url", "input_image", "image"];

export function readMediaPaths(fields: Fields): string[] {
  const given = fields.media_paths || [];
  return check.listOf(check.text)(typeof given === "string" ? [given] : given, "media_paths");
}

export function countMarkers(text: string): number {
  return text.split(MARKER).length - 1;
}

/** A request's fields for a plain prompt. As in llama.node, the pictures follow one that has no marker. */
export function markedPrompt(prompt: string, images: string[]): Fields {
  if (images.length === 0) return { prompt };
  return { prompt: prompt.includes(MARKER) ? prompt : `${prompt} ${MARKER.repeat(images.length)}`, images };
}

function partsOf({ content }: Fields): Fields[] {
  if (Array.isArray(content)) return content as Fields[];
  return content ? [{ type: "text", text: content }] : [];
}

/** The URL of each picture. The engine checks their form. */
export function picturesOf(messages: Fields[]): unknown[] {
  return messages
    .flatMap(partsOf)
    .filter(({ type }) => PICTURE_TYPES.includes(type))
    .map(
      ({ image_url, url, image, path }) =>
        (image_url as Fields | undefined)?.url ?? image_url ?? url ?? image ?? path,
    );
}

export function isSameList(one: unknown[], other: unknown[]): boolean {
  return one.length === other.length && one.every((item, index) => item === other[index]);
}

/** Puts pictures that came beside the messages in the places of as many markers, or after the last question. */
export function withPictures(messages: Fields[], urls: string[]): Fields[] {
  if (urls.length === 0) return messages;
  const own = picturesOf(messages);
  if (isSameList(own, urls)) return messages;
  if (own.length > 0) throw new RangeError("media_paths: the messages have other pictures of their own");

  const pictures = urls.map((url): Fields => ({ type: "image_url", image_url: { url } }));
  const textOf = ({ text }: Fields) => (typeof text === "string" ? text : "");
  const markersIn = (message: Fields) => countMarkers(partsOf(message).map(textOf).join("\n"));
  if (messages.reduce((sum, message) => sum + markersIn(message), 0) !== urls.length) {
    const last = messages.findLast(({ role }) => role === "user");
    if (!last) throw new RangeError("media_paths: they need a message by the user");
    return messages.with(messages.lastIndexOf(last), { ...last, content: [...partsOf(last), ...pictures] });
  }
  const fill = (part: Fields) =>
    textOf(part)
      .split(MARKER)
      .flatMap((text, index) => [
        ...pictures.splice(0, Math.min(index, 1)),
        ...(text ? [{ type: "text", text }] : []),
      ]);
  const filled = (message: Fields) => partsOf(message).flatMap((part) => (textOf(part) ? fill(part) : part));
  return messages.map((message) =>
    markersIn(message) > 0 ? { ...message, content: filled(message) } : message,
  );
}

export function tokenizedWithPictures({ tokens, images, tiles }: PromptFacts): TokenizeResult {
  const starts = new Set([0, ...tiles.flatMap((tile) => [tile.first, tile.first + tile.tokens])]);
  starts.delete(tokens.length);
  return {
    tokens: Int32Array.from(tokens, (token) => Math.max(token, -1)),
    has_media: true,
    bitmap_hashes: images.map(({ hash }) => hash),
    chunk_pos: [...starts],
    chunk_pos_media: tiles.map(({ first }) => first),
  };
}
