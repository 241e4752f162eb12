// Checks of what callers pass. In each, null counts as absent.

export type Fields = Readonly<Record<string, unknown>>;

const MOST = 2 ** 31 - 1;
const SURROGATES = /[\ud800-\udbff][\udc00-\udfff]|[\ud800-\udfff]/g;

export function isAbsent(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

export function optional<T>(value: unknown, name: string, read: (value: unknown, name: string) => T) {
  return isAbsent(value) ? undefined : read(value, name);
}

export function object(value: unknown, name: string): Fields {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new TypeError(`${name} must be an object`);
  }
  return value as Fields;
}

export function list(value: unknown, name: string): unknown[] {
  if (!Array.isArray(value)) throw new TypeError(`${name} must be an array`);
  return Array.from(value as unknown[]); // fills the holes, which map would skip
}

/** Half of a surrogate pair, as `slice` leaves one, becomes U+FFFD. */
export function text(value: unknown, name: string): string {
  if (typeof value !== "string") throw new TypeError(`${name} must be a string`);
  return value.replace(SURROGATES, (match) => (match.length === 1 ? "\ufffd" : match));
}

/** For names, which must not change. */
function exactText(value: unknown, name: string): string {
  const given = text(value, name);
  if (given !== value) throw new TypeError(`${name} has a lone surrogate, which is no character`);
  return given;
}

/** For the texts that the C API ends at a zero byte. */
export function cText(value: unknown, name: string): string {
  const given = text(value, name);
  if (given.includes("\0")) throw new TypeError(`${name} must not contain NUL`);
  return given;
}

export function path(value: unknown, name: string): string {
  let given = exactText(value, name);
  if (given.startsWith("file://")) {
    given = given.slice("file://".length);
    try {
      given = decodeURIComponent(given);
    } catch {
      // Apps also put the scheme before a plain path, in which % is only a character.
    }
  }
  if (given === "") throw new TypeError(`${name} must not be empty`);
  return cText(given, name);
}

export function flag(value: unknown, name: string): boolean {
  if (typeof value !== "boolean") throw new TypeError(`${name} must be a boolean`);
  return value;
}

export function number(value: unknown, name: string): number {
  if (typeof value !== "number") throw new TypeError(`${name} must be a number`);
  if (!Number.isFinite(value)) throw new RangeError(`${name} must be finite, not ${value}`);
  return value;
}

export function integer(least: number, most = MOST): (value: unknown, name: string) => number {
  return (value, name) => {
    const given = number(value, name);
    if (!Number.isInteger(given) || given < least || given > most) {
      throw new RangeError(`${name} must be an integer from ${least} to ${most}, not ${given}`);
    }
    return given;
  };
}

/** For parameters, which apps compute or read from a slider. llamarn drops their fractions. */
export function count(least: number, most = MOST): (value: unknown, name: string) => number {
  return (value, name) => integer(least, most)(Math.trunc(number(value, name)) + 0, name);
}

/** llama.cpp spells "random" both as -1 and as its unsigned twin. */
export function seed(value: unknown, name: string): number {
  const signed = count(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)(value, name);
  const given = signed < 0 ? signed >>> 0 : signed;
  return given === 2 ** 32 - 1 ? -1 : given;
}

/** Refuses what JSON would turn into null or drop. A cycle is a TypeError already. */
export function toJson(request: object): string {
  return JSON.stringify(request, (key, value: unknown) => {
    exactText(key, "a key");
    if (typeof value === "string") return text(value, key);
    if (typeof value === "number") return number(value, key);
    if (typeof value === "function" || typeof value === "symbol") {
      throw new TypeError(`${key} must not be a ${typeof value}`);
    }
    return value;
  });
}
