// llamarn's types declare one thing where its code does another. These values serve callers of either.

/** Has its fields at once, and can also be awaited. */
export type Awaitable<T> = T & Promise<T>;

function addHidden(target: object, members: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/** Only the fields are enumerable, so that it prints and spreads as a plain result. */
export function awaitable<T extends object>(
  fields: T,
  promise = Promise.resolve({ ...fields }),
): Awaitable<T> {
  addHidden(fields, {
    then: promise.then.bind(promise),
    catch: promise.catch.bind(promise),
    finally: promise.finally.bind(promise),
  });
  return fields as Awaitable<T>;
}

/** Stands for `true` at once, as far as an object can, and resolves to it. */
export function promiseOfTrue(done: Promise<unknown>): Promise<void> {
  const promise: Promise<unknown> = done.then(() => true);
  addHidden(promise, { valueOf: () => true, toString: () => "true", toJSON: () => true });
  return promise as Promise<void>;
}

/** Lets an error be used like its message. */
export function likeString(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const { message } = error;
  const members: Record<string, unknown> = {};
  for (const name of Object.getOwnPropertyNames(String.prototype)) {
    const member: unknown = Reflect.get(Object(message) as object, name);
    if (name !== "constructor") members[name] = typeof member === "function" ? member.bind(message) : member;
  }
  addHidden(error, { ...members, toJSON: () => message });
  return error;
}
