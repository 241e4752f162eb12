// The public types. Their names are llamarn's, so that imports of them keep working.
import type { Awaitable } from "./both";

export interface LlamaModelParams {
  /** A GGUF file or a Hugging Face folder, as a path or a `file://` URL. */
  model: string;
  /** Tokens that all running completions hold together: 2048 by default, 0 for the trained length. */
  n_ctx?: number;
  /** The smaller of these two is the most tokens that one step reads. */
  n_batch?: number;
  n_ubatch?: number;
  n_threads?: number;
  use_mmap?: boolean;
  /** Keeps the weights out of swap, if the system allows that. */
  use_mlock?: boolean;
  /** Loads the tokenizer alone. */
  vocab_only?: boolean;
  /** A built-in name or Jinja, in place of the model's own. */
  chat_template?: string;

  /** Defaults for the completions. */
  seed?: number;
  n_keep?: number;
  grammar?: string;

  /** Each is the model's own unless it is given. */
  rope_freq_base?: number;
  rope_freq_scale?: number;
  yarn_ext_factor?: number;
  yarn_attn_factor?: number;
  yarn_beta_fast?: number;
  yarn_beta_slow?: number;

  /** GGUF files or PEFT folders. One with a scale of 0 is only loaded, for completions that choose it. */
  lora_adapters?: { path: string; scale?: number }[];
  /** Layers are counted from 1, with both ends. */
  control_vectors?: { path: string; scale?: number; layer_start?: number; layer_end?: number }[];

  /** The encoder of pictures: llama.cpp's mmproj file, or a Hugging Face folder, which may be the model's. */
  mmproj?: string;
  /** The tokens of one picture, if the encoder takes any size. */
  image_min_tokens?: number;
  image_max_tokens?: number;

  /** A small model with the same tokens, to draft with. Drafts change no result. */
  model_draft?: string;
  /** "none", or some of "ngram", "grammar", "draft-mtp" and "draft-simple", with commas. By default all. */
  spec_type?: string;
  spec_draft_n_max?: number;
  spec_draft_n_min?: number;
  spec_draft_p_min?: number;

  /** The most layers on the GPU, counting the output as one; -1 for as many as fit. By default none. */
  n_gpu_layers?: number;
  /** Such as "Vulkan0". Naming one makes -1 the default of `n_gpu_layers`. */
  devices?: string[];

  /** These have no effect. */
  embedding?: boolean;
  use_jinja?: boolean;
  logits_all?: boolean;
  verbose?: number;
}

export interface LlamaModelInfo {
  n_params: number;
  n_vocab: number;
  /** The trained length. */
  n_context: number;
  n_embd: number;
  description: string;
  /** Whether a GPU can take any of its layers. */
  gpuSupported: boolean;
  /** Those that fit, with the default `n_ctx`. */
  optimalGpuLayers: number;
  quant_type: string;
  architecture: string;
}

export interface LlamaToolCall {
  id: string;
  type: string;
  /** `arguments` is JSON text. */
  function: { name: string; arguments: string };
}

/** `url` is a path, a `file://` URL or a data URL. */
export type LlamaMessagePart =
  { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

/** `LlamaMessage` keeps llamarn's type, so that apps can go on showing its content. */
export interface LlamaMessageWithParts extends Omit<LlamaMessage, "content"> {
  content: string | LlamaMessagePart[];
}

export interface LlamaMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  name?: string;
  tool_call_id?: string;
  tool_calls?: LlamaToolCall[];
}

export interface JsonSchemaObject {
  type: "object";
  description?: string;
  properties: Record<string, JsonSchemaProperty>;
  required?: string[];
}

export interface JsonSchemaArray {
  type: "array";
  description?: string;
  items: JsonSchemaProperty;
}

export interface JsonSchemaScalar {
  type: "string" | "number" | "integer" | "boolean" | "null";
  description?: string;
  enum?: string[];
}

export type JsonSchemaProperty = JsonSchemaObject | JsonSchemaArray | JsonSchemaScalar;

export interface LlamaTool {
  type: "function";
  function: { name: string; description?: string; parameters: JsonSchemaObject };
}

export interface LlamaCompletionParams {
  /** Raw text to carry on. Beside `system_prompt` or `tools`, it is the user's message. */
  prompt?: string;
  /** The pictures of `prompt`, which has a `<__media__>` for each. */
  images?: string[];
  messages?: LlamaMessageWithParts[];
  system_prompt?: string;
  chat_template?: string;
  tools?: LlamaTool[];
  /** "auto", "none", "required", or a function. */
  tool_choice?: string | { type: "function"; function: { name: string } };
  /** GBNF. */
  grammar?: string;

  /** The most tokens, or -1 for no limit. */
  n_predict?: number;
  max_tokens?: number;
  stop?: string | string[];
  ignore_eos?: boolean;
  /** Unless 0, a full context keeps this many first tokens, drops half of the rest, and goes on. */
  n_keep?: number;

  seed?: number;
  temperature?: number;
  top_k?: number;
  top_p?: number;
  min_p?: number;
  repeat_penalty?: number;
  repeat_last_n?: number;
  frequency_penalty?: number;
  presence_penalty?: number;

  /** In place of the load's. An `id` is a place in `lora_adapters`, or in the load's `control_vectors`. */
  lora?: { id: number; scale: number }[];
  control_vectors?: { id: number; scale: number }[];
  /** In place of the load's limits of a draft. An `n_max` of 0 turns drafts off. */
  speculative?: { n_max?: number; n_min?: number; p_min?: number };

  /** No effect: the callback decides. */
  stream?: boolean;
}

export interface LlamaCompletionResult {
  success: boolean;
  error?: string;
  /** 0 for a bad request, 2 if it exceeds the context or another limit, and otherwise 3. */
  errorType?: number;

  /** The two are the same. */
  text: string;
  content: string;
  promptTokens: number;
  completionTokens: number;
  tokens_predicted: number;
  timings: {
    /** Tokens of the prompt that the cache had. `prompt_n` counts the others. */
    cache_n: number;
    prompt_n: number;
    prompt_ms: number;
    predicted_n: number;
    predicted_ms: number;
    /** Tokens that were guessed ahead, and those of them that were right. */
    draft_n: number;
    draft_n_accepted: number;
    total_ms: number;
  };

  /** The rest is for chats. */
  id?: string;
  object?: "chat.completion";
  created?: number;
  model?: string;
  choices?: {
    index: number;
    message: { role: string; content: string; reasoning_content?: string; tool_calls?: LlamaToolCall[] };
    finish_reason: "stop" | "length" | "tool_calls";
  }[];
  usage?: { prompt_tokens: number; completion_tokens: number; total_tokens: number };
  tool_calls?: LlamaToolCall[];
}

export type TokenCallback = (data: { token: string }) => void;

export interface TokenPiece {
  id: number;
  /** With U+FFFD for a part of a character. */
  text: string;
  /** The same, or the bytes if they make no whole characters. */
  piece: string | number[];
}

export interface TokenizeResult {
  tokens: (number | TokenPiece)[];
  count: number;
}

export interface DetokenizeResult {
  text: string;
  content: string;
}

export interface EmbeddingOptions {
  input?: string | string[];
  /** Another name for `input`. */
  content?: string | string[];
  /** False leaves out all the special tokens that the model asks for. */
  add_bos_token?: boolean;
  encoding_format?: "float" | "base64";
  /** Repeated in the response. */
  model?: string;
}

export interface EmbeddingResponse {
  object: "list";
  model: string;
  data: { object: "embedding"; index: number; embedding: number[] | string; encoding_format?: "base64" }[];
  usage: { prompt_tokens: number; total_tokens: number };
}

export interface LlamaContextType {
  readonly n_vocab: number;
  readonly n_ctx: number;
  /** Those that are on a GPU. */
  readonly n_gpu_layers: number;
  readonly n_embd: number;
}

export interface LlamaContextMethods {
  completion(params: LlamaCompletionParams, onToken?: TokenCallback): Promise<LlamaCompletionResult>;
  completionSync(params: LlamaCompletionParams, onToken?: TokenCallback): LlamaCompletionResult;
  /** Stops all the model's completions, which resolve with what they have. */
  stopCompletion(): Promise<void>;
  tokenize(options: {
    content: string;
    add_special?: boolean;
    with_pieces?: boolean;
  }): Awaitable<TokenizeResult>;
  detokenize(options: { tokens: (number | { id: number })[] }): Awaitable<DetokenizeResult>;
  embedding(options: EmbeddingOptions): Awaitable<EmbeddingResponse>;
  /** The source of the model's template for such a chat. */
  detectTemplate(messages: LlamaMessageWithParts[]): Promise<string>;
  /** Writes the state of the latest completion. */
  saveSession(path: string): Promise<boolean>;
  /** Adds a saved state to the cache, for any prompt that starts alike. */
  loadSession(path: string): Promise<boolean>;
  release(): Promise<void>;
}

export type LlamaModel = LlamaContextType & LlamaContextMethods;

/** The package's functions. */
export interface Spec {
  initLlama(params: LlamaModelParams): Promise<LlamaModel>;
  loadLlamaModelInfo(modelPath: string): Promise<LlamaModelInfo>;
  multiply(a: number, b: number): number;
}
