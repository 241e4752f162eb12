import type { Connection } from "../server/connection";
import { loadKey, saveKey } from "../storage/key";
import { runDialog } from "./dialog";
import { byId } from "./dom";

/** Asks until the server stops refusing the key. Resolves to false if the user gives up. */
export async function askForKey(connection: Connection, refused: boolean): Promise<boolean> {
  if (byId("key", HTMLDialogElement).open) return false;
  const text = byId("key-text", HTMLInputElement);
  const remember = byId("key-remember", HTMLInputElement);
  const help = byId("key-help", HTMLElement);
  const key = loadKey();
  const wrong = refused && key.text !== "";
  help.textContent = wrong
    ? "The server refused this key."
    : "Enter the key that the server was started with (--api-key).";
  help.classList.toggle("wrong", wrong);
  text.value = key.text;
  remember.checked = key.remembered;

  const submitted = runDialog("key");
  text.select();
  if (!(await submitted)) return false;
  saveKey({ text: text.value.trim(), remembered: remember.checked });
  if ((await connection.refresh()) !== "key") return true;
  return loadKey().text !== "" && askForKey(connection, true);
}
