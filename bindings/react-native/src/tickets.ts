// How the C++ module's threads reach JavaScript: by number, so that they hold none of its values.
import type { Handle } from "./NativeSuri";

type Listener = (error: Error | undefined, handle: Handle | undefined) => void;

interface Desk {
  (ticket: number, ...news: Parameters<Listener>): void;
  listeners: Map<number, Listener>;
  lastTicket: number;
}

function openDesk(): Desk {
  const listeners = new Map<number, Listener>();
  const notify = (ticket: number, ...news: Parameters<Listener>) => listeners.get(ticket)?.(...news);
  return Object.assign(notify, { listeners, lastTicket: 0 });
}

// Fast Refresh may run this file again while work is in flight.
const desk = ((globalThis as { __suriNotify?: Desk }).__suriNotify ??= openDesk());

export function listen(listener: Listener): number {
  desk.listeners.set(++desk.lastTicket, listener);
  return desk.lastTicket;
}

export function forget(ticket: number): void {
  desk.listeners.delete(ticket);
}

/** Calls a method that answers once. */
export function job<Outcome extends Handle | undefined = undefined>(
  start: (ticket: number) => void,
): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const ticket = listen((error, handle) => {
      forget(ticket);
      if (error) reject(error);
      else resolve(handle as Outcome);
    });
    try {
      start(ticket);
    } catch (error) {
      forget(ticket);
      throw error;
    }
  });
}
