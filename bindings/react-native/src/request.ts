// From llamarn's completion parameters to a request of the C API.
import * as read from "./arguments";
import { COMPLETION_FIELDS, onlyKnown } from "./further";
import type { CompletionDefaults } from "./loading";

export interface Request {
  json: string;
  isChat: boolean;
}

type Fields = Record<string, unknown>;

const SAMPLING = { temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05 };
const CHECKS: Record<string, (value: unknown, name: string) => unknown> = {
  temperature: (value, name) => Math.max(read.number(value, name), 0), // llama.cpp is greedy below 0 too
  top_k: read.count(-1),
  top_p: read.number,
  min_p: read.number,
  repeat_penalty: (value, name) => read.number(value, name) || 1, // 0 for none, like the other penalties
  repeat_last_n: read.count(-1),
  frequency_penalty: read.number,
  presence_penalty: read.number,
  ignore_eos: read.flag,
};
const MESSAGE_FIELDS = ["content", "name", "tool_call_id", "tool_calls", "reasoning_content"];
const CONSTRAINTS = ["regex", "json_schema", "response_format"];

// Apps shared with OpenAI's clients send these. None can change a result.
const WITHOUT_EFFECT = ["stream", "model", "user"];

function nonEmptyText(value: unknown, name: string): string | undefined {
  return read.text(value, name) === "" ? undefined : (value as string);
}

export function readMessages(value: unknown, name: string): read.Fields[] {
  return read.list(value, name).map((item, index) => {
    // An app's messages hold its own things too, such as handlers, which JSON cannot carry.
    const { role, ...more } = read.object(item, `${name}[${index}]`);
    const kept = Object.entries(more).filter(([key]) => MESSAGE_FIELDS.includes(key));
    return { role: read.text(role, `${name}[${index}].role`), ...Object.fromEntries(kept) };
  });
}

function toolChoice(value: unknown, name: string): unknown {
  if (typeof value !== "string") return "function" in read.object(value, name) ? value : "required";
  if (value === "") return "auto";
  return ["auto", "none", "required"].includes(value)
    ? value
    : { type: "function", function: { name: value } };
}

function stopStrings(value: unknown, name: string): string[] {
  const stops = typeof value === "string" ? [value] : read.list(value, name);
  return stops.map((stop) => read.text(stop, name)).filter((stop) => stop !== "");
}

export function readCompletionParams(
  given: unknown,
  defaults: CompletionDefaults,
  maxLength: number,
): Request {
  // What is not taken goes to the engine, if that knows it.
  const rest: Fields = {};
  for (const [name, value] of Object.entries(read.object(given, "params"))) {
    if (!read.isAbsent(value) && !WITHOUT_EFFECT.includes(name)) rest[name] = value;
  }
  const take = <T>(name: string, reader: (value: unknown, name: string) => T) => {
    const value = read.optional(rest[name], name, reader);
    rest[name] = undefined;
    return value;
  };
  for (const [name, check] of Object.entries(CHECKS)) if (name in rest) rest[name] = check(rest[name], name);
  if ((take("n", read.number) ?? 1) !== 1) throw new RangeError("n other than 1 is not supported");

  const prompt = take("prompt", read.text);
  const system = take("system_prompt", nonEmptyText);
  let messages = take("messages", readMessages) ?? [];
  const tools = take("tools", read.list) ?? [];
  if (messages.length === 0) {
    if (prompt === undefined) throw new TypeError("params must have prompt or messages");
    if (system !== undefined || tools.length > 0) messages = [{ role: "user", content: prompt }];
  }
  if (system !== undefined) messages = [{ role: "system", content: system }, ...messages];
  const isChat = messages.length > 0;

  const choice = take("tool_choice", toolChoice);
  const needsTools = choice !== undefined && choice !== "auto" && choice !== "none";
  if (needsTools && tools.length === 0)
    throw new TypeError("tool_choice asks for a call, but there are no tools");
  const chat = {
    messages,
    // llamarn starts a new turn after a last message by the assistant, which the engine would carry on.
    continue_final_message: take("continue_final_message", read.flag) ?? false,
    chat_template: take("chat_template", nonEmptyText),
    reasoning_format: take("reasoning_format", read.text) ?? "none",
    ...(tools.length > 0 && { tools, tool_choice: choice }),
  };

  const limits = [take("n_predict", read.count(-1)), take("max_tokens", read.count(-1))];
  const keep = take("n_keep", read.count(-1)) ?? defaults.n_keep;
  const hasOtherConstraint = CONSTRAINTS.some((name) => name in rest);
  const grammar = take("grammar", read.text) ?? (hasOtherConstraint ? undefined : defaults.grammar);
  const taken = {
    max_tokens: limits.find((limit) => limit !== undefined && limit >= 0),
    seed: take("seed", read.seed) ?? defaults.seed,
    stop: take("stop", stopStrings),
    grammar: grammar === "" ? undefined : grammar,
    ...(keep && {
      context_shift: rest.context_shift ?? true,
      n_keep: Math.min(keep, Math.max(maxLength - 4, 0)),
    }),
  };
  const further = onlyKnown(rest, COMPLETION_FIELDS);
  return {
    json: read.toJson({ ...SAMPLING, ...further, ...taken, ...(isChat ? chat : { prompt }) }),
    isChat,
  };
}
