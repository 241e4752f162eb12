// What main.cpp gives to JavaScript, and the few globals of an app that are made of it.

export interface Usage {
  threads: number;
  descriptors: number;
  resident: number;
}

interface Host {
  args: string[];
  modules: Record<string, Record<string, unknown>>;
  /** How many reloads there have been. */
  round: number;
  write(text: string): void;
  usage(): Usage;
  now(): number;
  wakeAfter(milliseconds: number, timer: number): void;
  /** Each of these two destroys the runtime after the present task. */
  reload(): void;
  finish(code: number): void;
  /** Leaves the process at once, with the runtime alive. */
  exit(code: number): never;
}

export const { host } = globalThis as unknown as { host: Host };

const timers = new Map<number, () => void>();
let lastTimer = 0;

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => {
    timers.set(++lastTimer, resolve);
    host.wakeAfter(milliseconds, lastTimer);
  });
}

export function print(...values: unknown[]): void {
  const show = (value: unknown) =>
    value instanceof Error || typeof value === "string" ? String(value) : JSON.stringify(value);
  host.write(`${values.map(show).join(" ")}\n`);
}

/** Runs a program with the command's arguments, and ends the process with it. */
export function runMain(main: (...args: string[]) => Promise<unknown>): void {
  main(...host.args).then(
    () => host.finish(0),
    (error: unknown) => {
      print(error);
      host.finish(1);
    },
  );
}

Object.assign(globalThis, {
  console: { log: print, warn: print, error: print },
  onTimer(timer: number) {
    timers.get(timer)?.();
    timers.delete(timer);
  },
});
