// The file of Export and Import. It holds each item's text as it is, readable by this release or not.
import { isObject, parseObject } from "../json";
import { newId, readConversation, storedIds, writeConversation } from "./conversations";

const KIND = "suri conversations";

/** `unsaved` has, by id, the conversations that storage had no room for. */
export function backupText(unsaved: [string, string][]): string {
  const stored = storedIds().map((id) => [id, readConversation(id)] as const);
  const conversations = Object.fromEntries([...stored, ...unsaved]);
  return JSON.stringify({ kind: KIND, version: 1, conversations }, null, 1);
}

/** Adds what is not here yet and replaces nothing. Undefined for a file that is no backup. */
export function restoreBackup(text: string): { added: number; withoutRoom: number } | undefined {
  const backup = parseObject(text);
  if (backup?.kind !== KIND || backup.version !== 1 || !isObject(backup.conversations)) return undefined;
  const items = Object.values(backup.conversations);
  if (!items.every((item) => typeof item === "string")) return undefined;
  const present = new Set(storedIds().map(readConversation));
  const missing = items.filter((item) => !present.has(item));
  const added = missing.filter((item) => writeConversation(newId(), item)).length;
  return { added, withoutRoom: missing.length - added };
}
