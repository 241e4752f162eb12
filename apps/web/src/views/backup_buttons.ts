import type { Library } from "../library";
import { backupText, restoreBackup } from "../storage/backup";
import { byId, element, onClick } from "./dom";
import { plural } from "./figures";
import { showOutcome } from "./notices";

const DOWNLOAD_GRACE_MS = 60_000;

function exportAll(library: Library): void {
  const text = backupText(library.unsaved().map((chat) => [chat.id, JSON.stringify(chat.conversation)]));
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  element("a", { href, download: "suri-conversations.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_GRACE_MS);
}

async function importFile(file: File): Promise<string> {
  const outcome = restoreBackup(await file.text().catch(() => ""));
  if (!outcome) return `${file.name} is not an export that this release of suri can read.`;
  const rest = outcome.withoutRoom > 0 ? ` The browser had no room for ${outcome.withoutRoom} more.` : "";
  return `Imported ${plural(outcome.added, "new conversation")}.${rest}`;
}

export function setUpBackupButtons(library: Library, imported: () => void): void {
  const picker = byId("import-file", HTMLInputElement);
  onClick("export", () => exportAll(library));
  onClick("import", () => picker.click());
  picker.addEventListener("change", () => {
    const file = picker.files?.[0];
    if (!file) return;
    void importFile(file).then((outcome) => {
      picker.value = "";
      showOutcome("import", outcome);
      imported();
    });
  });
}
