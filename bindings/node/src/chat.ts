// Chats: their fields for the engine, and their way through getFormattedChat and back.
import * as check from "./checks";
import type { Fields } from "./checks";
import { type ChatPrompt, native } from "./native";
import { countMarkers } from "./pictures";
import type { FormattedChatResult } from "./results";
import type { Session } from "./session";

export type Chat = Fields & { messages: Fields[] };

/** The `chat_format` of a chat with tools. The engine tells the formats apart by the template. */
export const WITH_TOOLS = 1;

// The engine constrains and parses calls only for a chat, and has no GBNF text for them. So a formatted
// chat's `grammar` carries the chat itself, which needs no state and survives being stored.
const CARRIER = "# suri chat ";

function message(value: unknown, name: string): Fields {
  const fields = check.object(value, name);
  check.text(fields.role, `${name}.role`);
  if (Array.isArray(fields.content)) {
    check
      .listOf(check.object)(fields.content, `${name}.content`)
      .forEach(({ type }) => {
        if (type === "input_audio") throw check.notSupported(`${name}: audio clips`);
      });
  }
  return fields;
}

function seconds(value: unknown, name: string): number | undefined {
  if (value === "") return undefined;
  return Math.floor(check.number(typeof value === "string" ? Number(value) : value, name));
}

export function readChat(session: Session, fields: Fields, usualChoice: "none" | "auto"): Chat {
  const get = <T>(name: string, kind: check.Check<T>) => check.optional(fields, name, kind);
  const tools = get("tools", check.listOf(check.object));
  return {
    messages: check.listOf(message)(fields.messages, "messages"),
    chat_template: get("chat_template", check.text) || (session.facts.chat_template ? undefined : "chatml"),
    chat_template_kwargs: get("chat_template_kwargs", check.object),
    enable_thinking: get("enable_thinking", check.flag) ?? true,
    add_generation_prompt: get("add_generation_prompt", check.flag) ?? true,
    continue_final_message: false,
    now: get("now", seconds),
    ...(tools?.length && {
      tools,
      tool_choice: fields.tool_choice || usualChoice,
      parallel_tool_calls: get("parallel_tool_calls", check.flag) ?? false,
    }),
  };
}

function schemaText(value: unknown, name: string): unknown {
  if (typeof value !== "string") return check.object(value, name);
  try {
    return value ? JSON.parse(value) : undefined;
  } catch (cause) {
    throw new SyntaxError(`${name}: ${(cause as Error).message}`, { cause });
  }
}

export function readSchema(fields: Fields): unknown {
  const schema = check.optional(fields, "json_schema", schemaText);
  const format = check.optional(fields, "response_format", check.object) ?? { type: "text" };
  const type = check.oneOf("text", "json_object", "json_schema")(format.type, "response_format.type");
  if (type === "text") return schema;
  if (schema) throw new RangeError("json_schema: cannot go with response_format");
  const given = check.optional(format, "json_schema", check.object)?.schema ?? format.schema;
  return check.object(
    given ?? (type === "json_object" ? { type: "object" } : given),
    "response_format's schema",
  );
}

function render(session: Session, chat: Chat): ChatPrompt {
  return JSON.parse(native.formatChat(session.model, check.toJson(chat))) as ChatPrompt;
}

export function formatChat(session: Session, fields: Fields): FormattedChatResult {
  const chat = readChat(session, fields, "auto");
  chat.json_schema = readSchema(fields);
  chat.now ??= Math.floor(Date.now() / 1000);
  const { prompt, images, preserved_tokens } = render(session, chat);
  const plain = { prompt, has_media: images.length > 0, media_paths: images };
  const hasTemplate = Boolean(session.facts.chat_template ?? fields.chat_template);
  const jinja = (check.optional(fields, "jinja", check.flag) ?? true) && hasTemplate;
  // Only the chat itself tells a marker that was typed from a picture's.
  const isAmbiguous = plain.has_media && countMarkers(prompt) !== images.length;
  if (!jinja && !chat.tools && !chat.json_schema && !isAmbiguous) return { type: "llama-chat", ...plain };
  return {
    type: "jinja",
    ...plain,
    chat_format: chat.tools ? WITH_TOOLS : 0,
    grammar: CARRIER + JSON.stringify({ chat, prompt }),
    grammar_lazy: false,
    grammar_triggers: [],
    thinking_forced_open: /<think>\s*$/.test(prompt),
    preserved_tokens,
    additional_stops: [],
  };
}

/** The chat that a grammar from `formatChat` stands for, with the prompt that was made of it. */
export function carriedChat(grammar: string | undefined): { chat: Chat; prompt: string } | undefined {
  if (!grammar?.startsWith(CARRIER)) return undefined;
  const { chat, prompt } = check.object(schemaText(grammar.slice(CARRIER.length), "grammar"), "grammar");
  check.listOf(message)(check.object(chat, "grammar").messages, "grammar");
  return { chat: chat as Chat, prompt: check.text(prompt, "grammar") };
}

/** Makes the reply start with this text. A caller may have written it as the last message too. */
export function prefilled(chat: Chat, prefill: string): Chat {
  if (!prefill) return chat;
  const last = chat.messages.at(-1);
  const isWritten = last?.role === "assistant" && last.content === prefill;
  return {
    ...chat,
    messages: isWritten ? chat.messages : [...chat.messages, { role: "assistant", content: prefill }],
    add_generation_prompt: undefined,
    continue_final_message: true,
  };
}
