// Each conversation is an item of its own, so that a write to one cannot harm another.
import { readItem, storedKeys, writeItem } from "./browser_storage";

const PREFIX = "suri.conversation.";

export function newId(): string {
  // randomUUID is missing on plain HTTP, which is how a phone reaches the server.
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function storedIds(): string[] {
  return storedKeys()
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => key.slice(PREFIX.length));
}

export function readConversation(id: string): string | null {
  return readItem(PREFIX + id);
}

export function writeConversation(id: string, text: string | null): boolean {
  return writeItem(PREFIX + id, text);
}
