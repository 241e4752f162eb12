import { isObject, parseObject } from "../json";
import { readItem, writeItem } from "./browser_storage";

const SETTINGS_ITEM = "suri.settings";

export interface Settings {
  version: 1;
  systemPrompt: string;
  /** Request fields by their names in the API; only those that the user set. */
  sampling: Record<string, number>;
  theme: string;
}

const DEFAULTS: Settings = { version: 1, systemPrompt: "", sampling: {}, theme: "system" };

// Holds the settings when they cannot be stored.
let unstored: Settings | undefined;

function isSettings(value: unknown): value is Settings {
  return (
    isObject(value) &&
    value.version === 1 &&
    typeof value.systemPrompt === "string" &&
    typeof value.theme === "string" &&
    isObject(value.sampling) &&
    Object.values(value.sampling).every((field) => typeof field === "number")
  );
}

/** Undefined for settings that are damaged or from a newer release. */
function storedSettings(): Settings | undefined {
  const text = readItem(SETTINGS_ITEM);
  const value = text === null ? DEFAULTS : parseObject(text);
  return isSettings(value) ? value : undefined;
}

export function loadSettings(): Settings {
  return unstored ?? storedSettings() ?? DEFAULTS;
}

/** Takes only what changed, so that another tab's changes to the rest survive. */
export function changeSettings(changes: Partial<Settings>): "saved" | "unreadable" | "full" {
  unstored = { ...loadSettings(), ...changes };
  if (!storedSettings()) return "unreadable";
  if (!writeItem(SETTINGS_ITEM, JSON.stringify(unstored))) return "full";
  unstored = undefined;
  return "saved";
}
