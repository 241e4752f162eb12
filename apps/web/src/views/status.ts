// The lines around the conversation: the model, the connection, the context and the state of storage.
import { branchTo } from "../branches";
import type { Chat } from "../chat";
import type { Library } from "../library";
import { tokensUsed } from "../reply";
import type { Connection } from "../server/connection";
import type { Unreadable } from "../storage/format";
import { byId, setText } from "./dom";
import { count, plural } from "./figures";
import { showNotice } from "./notices";

const STATES: Record<string, string> = {
  connecting: "",
  ready: "",
  key: "Key needed",
  unavailable: "Loading the model",
};

export function showConnection({ props, state }: Connection): void {
  setText(byId("model", HTMLElement), props.model_alias ?? "suri");
  setText(byId("connection", HTMLElement), STATES[state] ?? "No connection");
}

export function showContextUse({ conversation }: Chat, contextSize?: number): void {
  const counts = branchTo(conversation.messages, conversation.leaf).map(([, message]) => tokensUsed(message));
  const used = counts.findLast((tokens) => tokens > 0) ?? 0;
  const text = contextSize ? `Context: ${count(used)} of ${count(contextSize)} tokens` : "";
  setText(byId("context", HTMLElement), text);
}

export function showStorageState(library: Library): void {
  const report = (kind: Unreadable, reason: string) => {
    const number = library.unreadable.filter((found) => found === kind).length;
    const text = `${plural(number, "conversation")} cannot be opened: ${reason}.`;
    showNotice(kind, number > 0 ? `${text} The data is left untouched, and Export includes it.` : "");
  };
  report("newer", "written by a newer suri");
  report("damaged", "damaged in the browser's storage");
  const full =
    "The browser's storage is full or blocked, so the latest messages are not saved. " +
    "Export keeps them; deleting old conversations makes room, above all those with pictures.";
  showNotice("full", library.unsaved().length > 0 ? full : "");
}
