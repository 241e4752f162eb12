import { readItem, writeItem } from "./browser_storage";

const ITEM = "suri.key";

export interface Key {
  text: string;
  remembered: boolean;
}

// Holds the key in a browser that refuses to store it.
let unstored: Key | undefined;

export function loadKey(): Key {
  if (unstored) return unstored;
  const forThisTab = readItem(ITEM, "sessionStorage");
  const remembered = readItem(ITEM);
  return { text: forThisTab ?? remembered ?? "", remembered: forThisTab === null && remembered !== null };
}

export function saveKey(key: Key): void {
  writeItem(ITEM, null);
  writeItem(ITEM, null, "sessionStorage");
  const stored = writeItem(ITEM, key.text || null, key.remembered ? "localStorage" : "sessionStorage");
  unstored = stored ? undefined : key;
}
