// From the options of a completion to a request of the engine.
import { type LoraChoice, loraChoices } from "./adapters";
import { carriedChat, type Chat, prefilled, readChat, readSchema, WITH_TOOLS } from "./chat";
import * as check from "./checks";
import type { Fields } from "./checks";
import { DRAFT_NAMES, readDraftLimits } from "./drafts";
import { log } from "./log";
import { native } from "./native";
import { isSameList, markedPrompt, picturesOf, readMediaPaths, withPictures } from "./pictures";
import { readSampling, SAMPLING_NAMES } from "./sampling";
import type { Session } from "./session";

export interface Request {
  /** A copy, so that the caller may change the options while it waits. */
  fields: Fields;
  prefill: string;
  stop: string[];
  chatFormat: number;
  /** Whether the engine takes reasoning or calls out of the text. */
  isSplit: boolean;
  hasPictures: boolean;
  loras?: LoraChoice[];
  loadPath?: string;
  savePath?: string;
  saveSize: number;
  signal?: AbortSignal;
}

const KNOWN = new Set([
  ...SAMPLING_NAMES,
  ...DRAFT_NAMES,
  ...["prompt", "messages", "prefill_text", "media_paths", "guide_tokens", "stop", "lora", "signal"],
  ...["jinja", "chat_template", "chat_template_kwargs", "tools", "tool_choice", "parallel_tool_calls", "now"],
  ...["enable_thinking", "add_generation_prompt", "reasoning_format"],
  ...["grammar", "grammar_lazy", "grammar_triggers", "json_schema", "response_format"],
  ...["type", "has_media", "chat_format", "thinking_forced_open", "additional_stops"],
  ...["load_state_path", "load_state_size", "save_state_path", "save_state_size"],
]);
const REASONING_FORMAT = check.oneOf("none", "auto", "deepseek", "deepseek-legacy");

const TOKEN_TRIGGER = 0;

function trigger(session: Session): check.Check<Fields> {
  return (value, name) => {
    const { type, token, value: word } = check.object(value, name);
    if (type !== TOKEN_TRIGGER || token == null || token === -1) {
      return { type, value: check.text(word, `${name}.value`) };
    }
    const id = check.integerFrom(0)(token, `${name}.token`);
    return { type, value: Buffer.from(native.spell(session.model, Int32Array.of(id))).toString() };
  };
}

type Input = { prefill: string } & ({ chat: Chat } | { chat?: undefined; prompt: string; images: string[] });

function readInput(session: Session, fields: Fields, grammar: string | undefined, reasons: boolean): Input {
  const prefill = check.optional(fields, "prefill_text", check.text) ?? "";
  const images = readMediaPaths(fields);
  if (fields.messages != null) {
    const chat = readChat(session, fields, "none");
    return { prefill, chat: prefilled({ ...chat, messages: withPictures(chat.messages, images) }, prefill) };
  }
  const given = check.optional(fields, "prompt", check.text);
  if (!given) throw new TypeError("a completion needs a prompt or messages");
  const prompt = given.endsWith(prefill) ? given : given + prefill;

  const carried = carriedChat(grammar);
  if (!carried) {
    if (check.optional(fields, "chat_format", check.integer)) {
      throw new RangeError("chat_format: needs the grammar that getFormattedChat gave with it");
    }
    if (check.optional(fields, "tools", check.listOf(check.object))?.length) {
      throw new RangeError("tools: need messages, or the grammar that getFormattedChat gave");
    }
    return { prefill, prompt, images };
  }
  const pictures = picturesOf(carried.chat.messages);
  const isIntact = prompt.startsWith(carried.prompt) && (images.length === 0 || isSameList(images, pictures));
  const isParsed = Boolean(carried.chat.tools ?? carried.chat.json_schema) || reasons;
  // As a chat, it has its pictures where the template wants them.
  if (!isParsed && !(isIntact && pictures.length > 0)) return { prefill, prompt, images };
  if (!isIntact) {
    throw new RangeError(
      "prompt: must start with the one that getFormattedChat gave with this grammar, and keep its media_paths",
    );
  }
  const added = prompt.slice(carried.prompt.length);
  return { prefill: added, chat: prefilled(carried.chat, added) };
}

export function readRequest(session: Session, options: unknown): Request {
  const fields = check.object(options, "options");
  const get = <T>(name: string, kind: check.Check<T>) => check.optional(fields, name, kind);
  check.refuse(fields, "guide_tokens", "audio completions");
  for (const name of Object.keys(fields)) {
    if (!KNOWN.has(name)) log("warn", `${name}: not an option of a completion`);
  }

  const grammar = get("grammar", check.text) || undefined;
  const reasons = (get("reasoning_format", REASONING_FORMAT) ?? "none") !== "none";
  const input = readInput(session, fields, grammar, reasons);
  const texts = check.listOf(check.text);
  const stop = [...(get("stop", texts) ?? []), ...(get("additional_stops", texts) ?? [])].filter(Boolean);
  const request = {
    ...(input.chat
      ? { ...input.chat, reasoning_format: reasons ? "auto" : "none" }
      : markedPrompt(input.prompt, input.images)),
    ...readSampling(fields),
    speculative: readDraftLimits(fields),
    stop,
    json_schema: readSchema(fields) ?? input.chat?.json_schema,
    ...(grammar &&
      !carriedChat(grammar) && {
        grammar,
        grammar_lazy: get("grammar_lazy", check.flag),
        grammar_triggers: get("grammar_triggers", check.listOf(trigger(session))),
      }),
  };
  return {
    fields: JSON.parse(check.toJson(request)) as Fields,
    prefill: input.prefill,
    stop,
    chatFormat: input.chat?.tools ? WITH_TOOLS : 0,
    isSplit: Boolean(input.chat && (input.chat.tools ?? reasons)),
    hasPictures: (input.chat ? picturesOf(input.chat.messages) : input.images).length > 0,
    loras: get("lora", loraChoices),
    loadPath: fields.load_state_path === "" ? undefined : get("load_state_path", check.path),
    savePath: fields.save_state_path === "" ? undefined : get("save_state_path", check.path),
    saveSize: Math.max(get("save_state_size", check.integer) ?? 0, 0),
    signal: get("signal", check.signal),
  };
}
