// A conversation is a tree: editing or regenerating adds a version of a turn and loses nothing.
import type { Turn } from "./server/api";
import type { Message } from "./storage/format";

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

/** What the server is sent. Many templates demand that roles alternate, so neighbours are joined. */
export function turnsTo(messages: Message[], leaf: number, systemPrompt: string): Turn[] {
  const turns: Turn[] = systemPrompt.trim() ? [{ role: "system", content: systemPrompt }] : [];
  for (const [, { role, content }] of branchTo(messages, leaf)) {
    const last = turns.at(-1);
    if (last?.role === role) last.content += `\n\n${content}`;
    else if (content) turns.push({ role, content });
  }
  return turns;
}
