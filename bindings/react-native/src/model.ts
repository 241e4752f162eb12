import * as read from "./arguments";
import { awaitable, promiseOfTrue } from "./both";
import { Completions } from "./completions";
import { embed } from "./embeddings";
import type { ModelFacts } from "./engine";
import { modelFacts, planOf } from "./engine";
import type { CompletionDefaults } from "./loading";
import type { Handle } from "./NativeSuri";
import native from "./NativeSuri";
import { readCompletionParams, readMessages } from "./request";
import { job } from "./tickets";
import { detokenize, tokenize } from "./tokens";
import type { LlamaModel, TokenCallback } from "./types";

function readCallback(value: unknown): TokenCallback | undefined {
  if (read.isAbsent(value)) return undefined;
  if (typeof value !== "function") throw new TypeError("the callback must be a function");
  return value as TokenCallback;
}

/** Also turns what `start` throws into a rejection. */
function promised<T>(start: () => T | Promise<T>): Promise<T> {
  return new Promise((resolve) => resolve(start()));
}

function templateFor(facts: ModelFacts, given: unknown): string {
  const usesTools = readMessages(given, "messages").some(
    ({ role, tool_calls }) => role === "tool" || tool_calls,
  );
  const template = (usesTools ? facts.tool_template : null) ?? facts.chat_template;
  if (!template) throw new Error("the model has no chat template; give chat_template to initLlama");
  return template.source;
}

/** A plain object, so that its methods also work apart from it, as those of a host object do. */
export function createModel(handle: Handle, hasWeights: boolean, defaults: CompletionDefaults): LlamaModel {
  const facts = modelFacts(handle);
  const { context, max_length, gpu_layers } = hasWeights
    ? planOf(handle)
    : { context: 0, max_length: 0, gpu_layers: 0 };
  const request = (params: unknown) => readCompletionParams(params, defaults, max_length);
  const name = facts.path.replace(/\/+$/, "").replace(/^.*\//, "");
  const completions = new Completions(handle, name);
  let released: Promise<unknown> | undefined;

  const open = () => {
    if (released) throw new Error("the model was released");
    return handle;
  };
  const loaded = () => {
    open();
    if (!hasWeights) throw new Error("the model was loaded with vocab_only, and has no weights");
    return handle;
  };

  // A release lets these end first, since their callers count on them: a file, or vectors not yet read.
  const owed = new Set<Promise<unknown>>();
  const owe = <T extends Promise<unknown>>(work: T): T => {
    const forget = () => owed.delete(ended);
    const ended: Promise<unknown> = work.then(forget, forget);
    owed.add(ended);
    return work;
  };
  const session = (method: "saveState" | "loadState", path: unknown) =>
    owe(job((ticket) => native[method](ticket, loaded(), read.path(path, "path")))).then(() => true);

  return {
    n_vocab: facts.vocabulary,
    n_ctx: context,
    n_gpu_layers: gpu_layers,
    n_embd: facts.width ?? 0,

    completion: (params, onToken) =>
      promised(() => {
        loaded();
        return completions.run(request(params), readCallback(onToken));
      }),
    completionSync: (params, onToken) => {
      loaded();
      return completions.runNow(request(params), readCallback(onToken));
    },
    stopCompletion: () => {
      completions.stopAll();
      return promiseOfTrue(Promise.resolve());
    },

    tokenize: (options) => awaitable(tokenize(open(), options)),
    detokenize: (options) => awaitable(detokenize(open(), facts.vocabulary, options)),
    embedding: (options) => owe(embed(loaded(), facts, name, options)),
    detectTemplate: (messages) =>
      promised(() => {
        open();
        return templateFor(facts, messages);
      }),
    saveSession: (path) => session("saveState", path),
    loadSession: (path) => session("loadState", path),

    release: () => {
      completions.stopAll();
      const free = () => job((ticket) => native.release(ticket, handle));
      released ??= owed.size === 0 ? free() : Promise.all(Array.from(owed)).then(free);
      return promiseOfTrue(released);
    },
  };
}
