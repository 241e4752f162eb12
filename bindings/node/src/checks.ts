// Checks of what callers pass, which may be anything. The engine checks the ranges of its own fields.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

export type Fields = Record<string, unknown>;
export type Check<T> = (value: unknown, name: string) => T;

const INT32_MAX = 2 ** 31 - 1;

function wrongType(value: unknown, name: string, expected: string): TypeError {
  const found = value === null ? "null" : Array.isArray(value) ? "an array" : typeof value;
  return new TypeError(`${name}: expected ${expected}, got ${found}`);
}

export function failure(code: string, message: string): Error {
  return Object.assign(new Error(message), { code: `SURI_ERROR_${code}` });
}

export function notSupported(what: string): Error {
  return failure("UNSUPPORTED", `${what} are not supported`);
}

/** Half of a surrogate pair, as `slice` leaves one, becomes U+FFFD. */
export function text(value: unknown, name: string): string {
  if (typeof value !== "string") throw wrongType(value, name, "a string");
  return value.toWellFormed();
}

/** For the C API's texts that end at a zero byte. */
export function cText(value: unknown, name: string): string {
  const checked = text(value, name);
  if (checked.includes("\0")) throw new TypeError(`${name}: the string has a NUL character`);
  return checked;
}

export function path(value: unknown, name: string): string {
  const given = cText(value, name);
  if (given !== value) throw new TypeError(`${name}: the path has a lone surrogate`);
  if (given === "") throw new TypeError(`${name}: the path is empty`);
  return given.startsWith("file:///") ? cText(fileURLToPath(given), name) : given;
}

/** For calls whose work is done later, and which llama.node's programs expect to throw at once. */
export function exists(file: string): string {
  if (!existsSync(file)) throw failure("IO", `${file}: there is no such file or folder`);
  return file;
}

export function flag(value: unknown, name: string): boolean {
  if (typeof value !== "boolean") throw wrongType(value, name, "a boolean");
  return value;
}

export function number(value: unknown, name: string): number {
  if (typeof value !== "number") throw wrongType(value, name, "a number");
  if (!Number.isFinite(value)) throw new RangeError(`${name}: expected a finite number, got ${value}`);
  return value;
}

export function integerFrom(least: number, most = INT32_MAX): Check<number> {
  return (value, name) => {
    const checked = number(value, name);
    if (Number.isInteger(checked) && checked >= least && checked <= most) return checked;
    throw new RangeError(`${name}: expected an integer from ${least} to ${most}, got ${checked}`);
  };
}

/** For options, which programs compute, as in `cores / 2`. llama.node drops their fractions. */
export function countFrom(least: number, most = INT32_MAX): Check<number> {
  return (value, name) => integerFrom(least, most)(Math.trunc(number(value, name)) + 0, name);
}

export const integer = countFrom(-INT32_MAX);

export function oneOf<const T>(...choices: T[]): Check<T> {
  return (value, name) => {
    if (choices.includes(value as T)) return value as T;
    throw new RangeError(`${name}: expected one of ${choices.join(", ")}`);
  };
}

export function object(value: unknown, name: string): Fields {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw wrongType(value, name, "an object");
  }
  return value as Fields;
}

export function listOf<T>(check: Check<T>): Check<T[]> {
  return (value, name) => {
    if (!Array.isArray(value)) throw wrongType(value, name, "an array");
    return Array.from(value, (item, index) => check(item, `${name}[${index}]`));
  };
}

export function tokens(value: unknown, name: string): Int32Array {
  const list = ArrayBuffer.isView(value) && "length" in value ? Array.from(value as Int32Array) : value;
  return Int32Array.from(listOf(integerFrom(0))(list, name));
}

/** Callers may be JavaScript, whatever the type says. */
export function callback<T>(value: T | null | undefined, name: string): T | undefined {
  if (value != null && typeof value !== "function") throw wrongType(value, name, "a function");
  return value ?? undefined;
}

export function signal(value: unknown, name: string): AbortSignal {
  if (typeof object(value, name).addEventListener !== "function") {
    throw wrongType(value, name, "an AbortSignal");
  }
  return value as AbortSignal;
}

export function optional<T>(fields: Fields, name: string, check: Check<T>): T | undefined {
  return fields[name] == null ? undefined : check(fields[name], name);
}

/** Refuses a field of a missing feature, unless it is empty. */
export function refuse(fields: Fields, name: string, feature: string): void {
  const value = fields[name] as { length?: number } | null | undefined;
  if (value != null && value.length !== 0) throw notSupported(`${name}: ${feature}`);
}

/** JSON.stringify alone would turn NaN into null, which the engine takes for absent. */
export function toJson(request: Fields): string {
  return JSON.stringify(request, (key, value: unknown) => {
    if (!key.isWellFormed()) throw new TypeError("a key has a lone surrogate");
    if (typeof value === "number") return number(value, key);
    return typeof value === "string" ? text(value, key) : value;
  });
}
