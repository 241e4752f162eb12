import * as check from "./checks";
import { type ChannelHandle, native } from "./native";

export type LogListener = (level: string, text: string) => void;

const LEVELS = ["debug", "info", "warn"];
const listeners = new Set<{ listener: LogListener }>();
let channel: ChannelHandle | undefined;

export function log(level: string, text: string): void {
  if (!channel) return;
  for (const { listener } of [...listeners]) {
    try {
      listener(level, text);
    } catch {
      // There is no caller to tell, and the other listeners should still get the line.
    }
  }
}

export function setLogging(enabled: boolean): void {
  if (check.flag(enabled, "enable") === Boolean(channel)) return;
  if (channel) native.closeChannel(channel);
  channel = enabled ? native.openChannel((level, line) => log(LEVELS[level] ?? "info", line)) : undefined;
  if (channel) native.logTo(channel);
}

/** The listener gets the engine's log while `toggleNativeLog` has it on. */
export function addNativeLogListener(listener: LogListener): { remove: () => void } {
  if (!check.callback(listener, "listener")) throw new TypeError("listener: expected a function");
  const entry = { listener };
  listeners.add(entry);
  return { remove: () => void listeners.delete(entry) };
}
