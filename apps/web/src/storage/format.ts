// The stored form of a conversation. A change that old pages would misread needs a new version, and
// parseConversation must go on reading every older one: tests/web/fixtures holds samples.
import { isObject, parseObject } from "../json";

/** A conversation stays at version 1 until it has a picture, so that older pages go on reading it. */
const NEWEST_VERSION = 2;

export interface Picture {
  name: string;
  /** A PNG or a JPEG, as a data URL. */
  url: string;
}

export interface Stats {
  promptTokens?: number;
  cachedTokens?: number;
  replyTokens?: number;
  promptPerSecond?: number;
  replyPerSecond?: number;
}

export interface Message {
  /** The index of the message that this one follows. Messages with one parent are versions of a turn. */
  parent: number | null;
  role: "user" | "assistant";
  content: string;
  /** Indices into the conversation's pictures, which the versions of a turn so share. */
  pictures?: number[];
  reasoning?: string;
  /** The server's finish_reason, or "stopped" for the user's stop. An unfinished reply has none. */
  finish?: string;
  stats?: Stats;
}

export interface Conversation {
  version: 1 | 2;
  title: string;
  /** Milliseconds since 1970. */
  updated: number;
  messages: Message[];
  pictures?: Picture[];
  /** The index of the last message of the branch on show. */
  leaf: number | null;
}

export type Unreadable = "newer" | "damaged";

function isLink(value: unknown, limit: number): boolean {
  return (
    value === null || (typeof value === "number" && Number.isInteger(value) && value >= 0 && value < limit)
  );
}

// Any other address would be loaded by the page, or by the server.
function isPicture(value: unknown): boolean {
  if (!isObject(value) || typeof value.name !== "string" || typeof value.url !== "string") return false;
  return /^data:image\/(png|jpeg);base64,/.test(value.url);
}

function isMessage(value: unknown, index: number, pictureCount: number): boolean {
  if (!isObject(value)) return false;
  const { parent, role, content, reasoning = "", finish = "", stats = {}, pictures = [] } = value;
  return (
    isLink(parent, index) &&
    (role === "user" || role === "assistant") &&
    [content, reasoning, finish].every((text) => typeof text === "string") &&
    Array.isArray(pictures) &&
    pictures.every((link) => link !== null && isLink(link, pictureCount)) &&
    isObject(stats) &&
    Object.values(stats).every((figure) => typeof figure === "number")
  );
}

function isConversation(value: unknown): value is Conversation {
  if (!isObject(value)) return false;
  const { pictures = [] } = value;
  return (
    (value.version === 1 || value.version === 2) &&
    Array.isArray(pictures) &&
    pictures.every(isPicture) &&
    typeof value.title === "string" &&
    typeof value.updated === "number" &&
    Array.isArray(value.messages) &&
    value.messages.every((message, index) => isMessage(message, index, pictures.length)) &&
    isLink(value.leaf, value.messages.length)
  );
}

export function picturesOf({ pictures = [] }: Conversation, message: Message): Picture[] {
  return (message.pictures ?? []).flatMap((index) => pictures[index] ?? []);
}

/** Returns its index. A picture that the conversation has already is not stored again. */
export function keepPicture(conversation: Conversation, picture: Picture): number {
  conversation.version = NEWEST_VERSION;
  const pictures = (conversation.pictures ??= []);
  const index = pictures.findIndex(({ url }) => url === picture.url);
  return index < 0 ? pictures.push(picture) - 1 : index;
}

/** Fields that this release does not know stay in the object, and so are written back. */
export function parseConversation(text: string): Conversation | Unreadable {
  const value = parseObject(text);
  if (typeof value?.version === "number" && value.version > NEWEST_VERSION) return "newer";
  return isConversation(value) ? value : "damaged";
}
