// A conversation is a tree: editing or regenerating adds a version of a turn and loses nothing.
import type { Part, Turn } from "./server/api";
import { picturesOf, type Conversation, type Message, type Picture } from "./storage/format";

/** The messages from the first one to `leaf`, each with its index. */
export function branchTo(messages: Message[], leaf: number | null): [number, Message][] {
  const branch: [number, Message][] = [];
  for (let index = leaf; index !== null;) {
    const message = messages[index];
    if (!message) break;
    branch.push([index, message]);
    index = message.parent;
  }
  return branch.reverse();
}

export function childrenOf(messages: Message[], parent: number | null): number[] {
  return messages.flatMap((message, index) => (message.parent === parent ? [index] : []));
}

/** The newest message that descends from `root`, or else `root`. */
export function newestUnder(messages: Message[], root: number): number {
  const family = new Set<number | null>([root]);
  let newest = root;
  messages.forEach((message, index) => {
    if (family.has(message.parent)) family.add((newest = index));
  });
  return newest;
}

function contentOf(text: string, pictures: Picture[]): Turn["content"] {
  if (pictures.length === 0) return text;
  const parts = pictures.map(({ url }): Part => ({ type: "image_url", image_url: { url } }));
  return text ? [...parts, { type: "text", text }] : parts;
}

/** What the server is sent. Many templates demand that roles alternate, so neighbours are joined. */
export function turnsTo(conversation: Conversation, leaf: number, systemPrompt: string): Turn[] {
  const turns: { role: Turn["role"]; text: string; pictures: Picture[] }[] = [];
  if (systemPrompt.trim()) turns.push({ role: "system", text: systemPrompt, pictures: [] });
  for (const [, message] of branchTo(conversation.messages, leaf)) {
    const { role, content: text } = message;
    const pictures = picturesOf(conversation, message);
    const last = turns.at(-1);
    if (last?.role === role) {
      last.text = [last.text, text].filter(Boolean).join("\n\n");
      last.pictures.push(...pictures);
    } else if (text || pictures.length > 0) {
      turns.push({ role, text, pictures });
    }
  }
  return turns.map(({ role, text, pictures }) => ({ role, content: contentOf(text, pictures) }));
}
