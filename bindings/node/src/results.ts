// What callers get.
import type { GrammarTrigger, JsonObject, ToolCall } from "./options";

export interface TokenProbability {
  tok_str: string;
  prob: number;
}

export interface CompletionProbability {
  content: string;
  probs: TokenProbability[];
}

/** `token` and the probabilities are what is new. The other fields hold the reply so far. */
export interface LlamaCompletionToken {
  /** The text of one token, or of several if they came faster than they were read. */
  token: string;
  content?: string;
  reasoning_content?: string;
  tool_calls?: ToolCall[];
  accumulated_text?: string;
  completion_probabilities?: CompletionProbability[];
}

export interface LlamaParallelCompletionToken extends LlamaCompletionToken {
  requestId: number;
  /** The likeliest tokens in place of the latest one. */
  probs?: { tok: number; prob: number }[];
}

export type Timings = Record<
  `${"prompt" | "predicted"}_${"n" | "ms" | "per_token_ms" | "per_second"}`,
  number
>;

export interface LlamaCompletionResult {
  /** All that the model wrote, with its reasoning and calls. */
  text: string;
  content?: string;
  reasoning_content?: string;
  tool_calls?: ToolCall[];
  chat_format: number;
  tokens_predicted: number;
  tokens_evaluated: number;
  /** Tokens that were guessed ahead, and those of them that were right. */
  draft_tokens: number;
  draft_tokens_accepted: number;
  /** Whether tokens were dropped to make room in the context. */
  truncated: boolean;
  context_full: boolean;
  interrupted: boolean;
  stopped_eos: boolean;
  stopped_words: boolean;
  stopping_word: string;
  stopped_limited: boolean;
  audio_tokens?: number[];
  completion_probabilities?: CompletionProbability[];
  timings: Timings;
}

export interface LlamaParallelCompletionResult extends LlamaCompletionResult {
  requestId: number;
  stopped_limit: boolean;
  stopped_word: boolean;
  timings: Timings & { cache_n: number };
}

/** Leaving the loop early stops the completion. */
export interface CompletionStream extends AsyncIterableIterator<LlamaCompletionToken> {
  readonly result: Promise<LlamaCompletionResult>;
}

export interface TokenizeResult {
  /** Those of pictures are -1. */
  tokens: Int32Array;
  has_media: boolean;
  /** One for each picture. */
  bitmap_hashes?: string[];
  /** Where each run of text and each tile of a picture starts; and the same for the tiles alone. */
  chunk_pos?: number[];
  chunk_pos_media?: number[];
}

export interface EmbeddingResult {
  embedding: Float32Array;
}

export interface RerankResult {
  score: number;
  index: number;
}

export interface RankedDocument extends RerankResult {
  document: string;
}

export interface JinjaFormattedChatResult {
  prompt: string;
  chat_format: number;
  /** Stands for the chat, its tools and its format. Only `completion` can read it. */
  grammar: string;
  grammar_lazy: boolean;
  grammar_triggers: Required<GrammarTrigger>[];
  thinking_forced_open: boolean;
  preserved_tokens: string[];
  additional_stops: string[];
}

export interface FormattedChatResult extends Partial<JinjaFormattedChatResult> {
  type: "jinja" | "llama-chat";
  prompt: string;
  has_media: boolean;
  media_paths?: string[];
}

export type TemplateCaps = Record<
  "tools" | "toolCalls" | "toolResponses" | "systemRole" | "parallelToolCalls" | "toolCallId",
  boolean
>;

export interface ModelInfo {
  desc: string;
  nEmbd: number;
  nParams: number;
  size: number;
  metadata: Record<string, string>;
  isChatTemplateSupported: boolean;
  chatTemplates: {
    llamaChat: boolean;
    minja: { default: boolean; defaultCaps: TemplateCaps; toolUse: boolean; toolUseCaps?: TemplateCaps };
  };
}

export interface GGUFModelInfo {
  version?: number;
  alignment?: number;
  data_offset?: number;
  [key: string]: string | number | undefined;
}

export interface BackendDeviceInfo {
  backend: string;
  type: string;
  deviceName: string;
  maxMemorySize: number;
  metadata?: JsonObject;
}

/** Times are means, in seconds. Speeds are tokens per second, of all sequences together. */
export interface BenchResult {
  nKvMax: number;
  nBatch: number;
  nUBatch: number;
  flashAttn: number;
  isPpShared: boolean;
  nGpuLayers: number;
  nThreads: number;
  nThreadsBatch: number;
  pp: number;
  tg: number;
  pl: number;
  nKv: number;
  tPp: number;
  speedPp: number;
  tTg: number;
  speedTg: number;
  t: number;
  speed: number;
}
