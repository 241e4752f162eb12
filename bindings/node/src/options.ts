// What callers pass.

export type LibVariant = "default" | "vulkan" | "cuda" | "snapdragon";
export type CacheType = "f16" | "f32" | "q8_0" | "q4_0" | "q4_1" | "iq4_nl" | "q5_0" | "q5_1";

// Wide enough to take schemas that are typed by other libraries.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type JsonObject = Record<string, any>;

export interface Abortable {
  /** Cancels the call, which rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface LoraAdapter {
  /** A GGUF file or a PEFT folder. */
  path: string;
  /** 1 by default. With 0 it is only loaded, for completions that choose it. */
  scaled?: number;
}

export interface ControlVector {
  path: string;
  scaled?: number;
  /** Counted from 1, with both ends. By default it applies to all layers. */
  layer_start?: number;
  layer_end?: number;
}

export interface MultimodalOptions {
  /** llama.cpp's mmproj file, or a Hugging Face folder. */
  path: string;
  /** The tokens of one picture, if the encoder takes any size. */
  image_min_tokens?: number;
  image_max_tokens?: number;
  /** Puts it on the model's first GPU, if it has one with room. False by default. */
  use_gpu?: boolean;
}

/** "mtp" is another name for "draft-mtp", the model's own NextN layer. "draft-simple" is the draft model. */
export type SpeculativeType = "none" | "ngram" | "grammar" | "draft-mtp" | "mtp" | "draft-simple";

export interface DraftLimits {
  n_max?: number;
  n_min?: number;
  p_min?: number;
  /** Without effect. */
  p_split?: number;
}

export interface LlamaSpeculativeOptions extends DraftLimits {
  enabled?: boolean;
  type?: SpeculativeType;
  types?: SpeculativeType[];
  draft?: DraftLimits & {
    /** These four are names for `model_draft`. */
    model?: string;
    path?: string;
    model_draft?: string;
    draft_model?: string;
    cache_type_k?: CacheType;
    cache_type_v?: CacheType;
    n_gpu_layers?: number;
  };
}

/** Drafts change no result. A completion can limit them or turn them off, but not choose their sources. */
export interface DraftOptions {
  /** `false` turns them off. The object is another way to give the fields below. */
  speculative?: LlamaSpeculativeOptions | SpeculativeType | boolean;
  /** By default all sources that can be had. */
  spec_type?: SpeculativeType | SpeculativeType[];
  /** The tokens of one draft: at most 16 by default. One that is shorter than `spec_draft_n_min` is dropped. */
  spec_draft_n_max?: number;
  spec_draft_n_min?: number;
  /** A model stops drafting at a token that it finds less likely. */
  spec_draft_p_min?: number;
  /** Without effect. */
  spec_draft_p_split?: number;
}

export interface LlamaModelOptions extends Abortable, DraftOptions {
  /** A GGUF file or a Hugging Face folder. */
  model: string;
  /** Tokens that all running requests hold together: 512 by default, and 0 for the trained length. */
  n_ctx?: number;
  /** Requests that run at once, 8 by default. Further ones wait. */
  n_parallel?: number;
  /** The lesser of `n_batch` and `n_ubatch` is the count of tokens in one step. */
  n_batch?: number;
  n_ubatch?: number;
  /** By default one for each core. */
  n_threads?: number;
  chat_template?: string;
  embedding?: boolean;
  embd_normalize?: number;
  pooling_type?: "none" | "mean" | "cls" | "last" | "rank";
  cache_type_k?: CacheType;
  cache_type_v?: CacheType;
  /** Whether to drop earlier tokens when the context is full. True by default. */
  ctx_shift?: boolean;
  use_mmap?: boolean;
  use_mlock?: boolean;
  /** 1 spreads the weights over the memory nodes. */
  numa?: number;
  /** Loads only the tokenizer and the chat template. */
  vocab_only?: boolean;
  /** 0 keeps the model's own, here and in `rope_freq_scale`. */
  rope_freq_base?: number;
  rope_freq_scale?: number;

  /** One adapter, which comes before those of `lora_list`. */
  lora?: string;
  lora_scaled?: number;
  lora_list?: LoraAdapter[];
  control_vectors?: ControlVector[];

  /** A small model with the same tokens, to draft with. `draft_model` is another name for it. */
  model_draft?: string;
  draft_model?: string;
  spec_draft_cache_type_k?: CacheType;
  spec_draft_cache_type_v?: CacheType;

  /** Pictures that are named by a path must lie in this folder. By default any file is read. */
  media_folder?: string;

  /** The most layers on GPUs, counting the output as one. -1, the default, is as many as fit. */
  n_gpu_layers?: number;
  /** So many first layers keep their experts on the CPU. */
  n_cpu_moe?: number;
  /** Names from `getBackendDevicesInfo`. By default the cards, or without one the integrated GPUs. */
  devices?: string[];
  /** 0 keeps the draft model on the CPU. Otherwise all of it goes to the first GPU, if that has room. */
  spec_draft_n_gpu_layers?: number;

  // Without effect.
  cpu_mask?: string;
  cpu_strict?: boolean;
  flash_attn_type?: "auto" | "on" | "off";
  flash_attn?: boolean;
  kv_unified?: boolean;
  swa_full?: boolean;
}

export interface LlamaModelOptionsExtended extends LlamaModelOptions {
  lib_variant?: LibVariant;
}

export interface MessagePart {
  type: string;
  text?: string;
  image_url?: { url?: string };
  input_audio?: { format: string; data?: string; url?: string };
}

export interface ToolCall {
  type: "function";
  id?: string;
  /** `arguments` is JSON text. */
  function: { name: string; arguments: string };
}

export interface ChatMessage {
  role: string;
  content?: string | MessagePart[] | null;
  name?: string;
  reasoning_content?: string;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
}

export interface Tool {
  type: "function";
  function: { name: string; description?: string; parameters?: JsonObject };
}

export interface CompletionResponseFormat {
  type: "text" | "json_object" | "json_schema";
  json_schema?: { name?: string; strict?: boolean; schema: JsonObject };
  schema?: JsonObject;
}

export interface GrammarTrigger {
  /** 0 for a token and 1 for a word. */
  type: number;
  value: string;
  token?: number;
}

export interface ChatOptions {
  jinja?: boolean;
  tools?: Tool[];
  /** "auto" (default), "none", "required", or one function. */
  tool_choice?: string | { type: "function"; function: { name: string } };
  parallel_tool_calls?: boolean;
  response_format?: CompletionResponseFormat;
  enable_thinking?: boolean;
  add_generation_prompt?: boolean;
  /** The template's clock, in seconds since 1970. */
  now?: string | number;
  chat_template_kwargs?: JsonObject;
}

export interface LlamaCompletionOptions extends ChatOptions, DraftOptions, Abortable {
  prompt?: string;
  /** Takes the place of `prompt`. */
  messages?: ChatMessage[];
  chat_template?: string;
  /** Any but "none" (default) moves the reasoning of a chat from `content` to `reasoning_content`. */
  reasoning_format?: string;
  /** The start of the reply. It is part of `content`, but not of `text`. */
  prefill_text?: string;
  /** Pictures, as paths or data URLs. Each takes the place of a `<__media__>`, or else they follow the text. */
  media_paths?: string | string[];
  /** In place of the context's LoRAs. An `id` is a place in the list of `getLoadedLoraAdapters`. */
  lora?: { id: number; scale?: number }[];

  /** The most tokens, or -1 for no limit. `max_tokens` and `max_length` are other names for it. */
  n_predict?: number;
  max_tokens?: number;
  max_length?: number;
  n_keep?: number;
  stop?: string[];
  ignore_eos?: boolean;

  seed?: number;
  temperature?: number;
  top_k?: number;
  top_p?: number;
  min_p?: number;
  typical_p?: number;
  typ_p?: number;
  top_n_sigma?: number;
  mirostat?: number;
  mirostat_tau?: number;
  mirostat_eta?: number;
  xtc_threshold?: number;
  xtc_probability?: number;
  penalty_last_n?: number;
  penalty_repeat?: number;
  penalty_freq?: number;
  penalty_present?: number;
  dry_multiplier?: number;
  dry_base?: number;
  dry_allowed_length?: number;
  dry_penalty_last_n?: number;
  dry_sequence_breakers?: string[];
  /** Pairs of a token and its bias. `false` and `-Infinity` ban the token. */
  logit_bias?: (number | false)[][];
  n_probs?: number;

  grammar?: string;
  grammar_lazy?: boolean;
  grammar_triggers?: GrammarTrigger[];
  preserved_tokens?: string[];
  /** A schema, or its JSON text. */
  json_schema?: string | JsonObject;

  // From getFormattedChat.
  chat_format?: number;
  thinking_forced_open?: boolean;
  additional_stops?: string[];

  // Not supported.
  guide_tokens?: number[] | Int32Array;
}

export interface LlamaParallelCompletionOptions extends LlamaCompletionOptions {
  /** A state file to add to the cache first. */
  load_state_path?: string;
  /** Without effect: the whole file is loaded, and only the start that matches the prompt is used. */
  load_state_size?: number;
  /** Where to save the state of the prompt and the reply. */
  save_state_path?: string;
  /** Saves only the first so many tokens; 0 or less saves all. */
  save_state_size?: number;
}

export interface ParallelConfig {
  n_parallel?: number;
  n_batch?: number;
}

export interface EmbeddingParams extends Abortable {
  /** Divides by this p-norm: 2 by default, 0 for the largest magnitude, and -1 for none. */
  embd_normalize?: number;
}

export interface RerankParams extends Abortable {
  /** 1 or more turns the logits into probabilities. */
  normalize?: number;
}
