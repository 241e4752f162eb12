// The card under the conversation that says why there is no reply, and what to do.
import type { Chat } from "../chat";
import type { FailureKind } from "../server/api";
import { element, textButton } from "./dom";

const ADVICE: Record<FailureKind, string> = {
  key: "The server wants an API key.",
  context:
    "This conversation does not fit the model's context. " +
    "Shorten a message, start a new chat, or give the server a larger context.",
  unavailable: "The server is not ready. It may still be loading the model.",
  unreachable: "The server cannot be reached. Check that suri serve is running.",
  broken: "The connection broke before the reply was complete.",
  other: "The server reported an error.",
};

export interface ProblemActions {
  asked: () => void;
  enterKey: () => void;
  newChat: () => void;
}

export function problemCard(chat: Chat, actions: ProblemActions): HTMLElement {
  const retry = () => {
    chat.retry();
    actions.asked();
  };
  if (!chat.failed) return textButton("Get a reply", retry);

  const { kind, message } = chat.failed.failure;
  const buttons = element("div", { class: "buttons" });
  if (kind === "key") buttons.append(textButton("Enter key", actions.enterKey));
  if (kind === "context") buttons.append(textButton("Start a new chat", actions.newChat));
  buttons.append(textButton("Retry", retry));
  const detail = element("p", { class: "detail" }, message);
  return element("div", { class: "failure", role: "alert" }, element("p", {}, ADVICE[kind]), detail, buttons);
}
