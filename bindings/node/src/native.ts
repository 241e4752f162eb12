// The addon, and the JSON that the C API gives through it.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

interface Handle<Kind> {
  readonly kind: Kind;
}
export type ModelHandle = Handle<"model">;
export type EngineHandle = Handle<"engine">;
export type StreamHandle = Handle<"stream">;
export type AdapterHandle = Handle<"adapter">;
export type ChannelHandle = Handle<"channel">;

export const PARSE_SPECIAL = 2;

export interface DraftSettings {
  speculation?: string;
  draftModel?: string;
  draftKeyType?: string;
  draftValueType?: string;
  draftMax: number;
  draftMin: number;
  draftProbability: number;
  draftOnCpu: boolean;
}

export interface EngineSettings extends DraftSettings {
  context: number;
  parallel: number;
  stepTokens: number;
  threads: number;
  keyType?: string;
  valueType?: string;
  ropeBase: number;
  ropeFactor: number;
  noMmap: boolean;
  lock: boolean;
  interleave: boolean;
  /** Without it, a request may name any file. */
  imageFolder?: string;
  devices?: string;
  maxGpuLayers: number;
  noGpuLayers: boolean;
  cpuExpertLayers: number;
}

export interface ProjectorSettings {
  /** Tokens of a picture; 0 for the model's own. */
  least: number;
  most: number;
  onCpu: boolean;
}

export interface DeviceFacts {
  name: string;
  description: string;
  kind: "discrete" | "integrated" | "software";
  memory: number;
  free_memory: number;
  refusal: string | null;
}

export interface AdapterFile {
  path: string;
  scale: number;
  isVector: boolean;
  firstLayer: number;
  lastLayer: number;
}

export interface AdapterUse {
  handle: AdapterHandle;
  scale: number;
}

export interface OpenedModel {
  model: ModelHandle;
  facts: string;
  file: string;
}

export interface SystemFacts {
  version: string;
  backend: string;
  processor: string;
  threads: number;
  memory: number;
}

export interface FileFacts {
  parameters: number;
  bytes: number;
  metadata: Record<string, unknown>;
  version?: number;
  alignment?: number;
  data_offset?: number;
}

export type TemplateFacts = Record<
  "tools" | "tool_calls" | "tool_results" | "parallel_tool_calls" | "system_role",
  boolean
>;

export interface ModelFacts {
  description: string | null;
  /** 0 without the weights, as is `bytes`. */
  parameters: number;
  bytes: number;
  width: number | null;
  vocabulary: number;
  trained_context: number | null;
  rope: { style: "none" | "pairs" | "halves" } | null;
  chat_template: TemplateFacts | null;
  tool_template: TemplateFacts | null;
}

export type Plan = Record<"threads" | "context" | "max_length" | "parallel" | "step_tokens", number> & {
  vision: boolean;
  gpu_layers: number;
  gpus: { name: string }[];
};

export interface ChatPrompt {
  prompt: string;
  images: string[];
  preserved_tokens: string[];
}

export interface PromptFacts {
  /** Those of pictures are negative. */
  tokens: number[];
  images: { hash: string }[];
  tiles: { first: number; tokens: number }[];
}

export interface Logprob {
  id: number;
  token: string;
  logprob: number | null;
}

export interface Piece {
  index: number;
  text?: string;
  reasoning?: string;
  tokens?: number[];
  tool_calls?: { index: number; id?: string; name?: string; arguments?: string }[];
  logprobs?: (Logprob & { top_logprobs?: Logprob[] })[];
  embedding?: Float32Array;
  finish?: "end" | "tool_calls" | "stop_string" | "max_tokens" | "context_full" | "cancelled";
  stop_string?: string;
  truncated?: boolean;
  usage?: { prompt_tokens: number; completion_tokens: number };
  timings?: Record<string, number | null>;
}

interface Addon {
  version(): string;
  systemInfo(): string;
  listDevices(): Promise<string>;
  listDevicesNow(): string;
  fileInfo(path: string): Promise<string>;
  openModel(path: string, template: string | undefined, tokenizerOnly: boolean): Promise<OpenedModel>;
  openModelNow(path: string, template: string | undefined, tokenizerOnly: boolean): OpenedModel;
  tokenize(model: ModelHandle, text: string, flags: number): Promise<ArrayBuffer>;
  detokenize(model: ModelHandle, tokens: Int32Array): Promise<string>;
  spell(model: ModelHandle, tokens: Int32Array): ArrayBuffer;
  formatChat(model: ModelHandle, request: string): string;
  createEngine(model: ModelHandle, settings: EngineSettings, progress: ChannelHandle): Promise<EngineHandle>;
  engineInfo(engine: EngineHandle): string;
  closeEngine(engine: EngineHandle): Promise<void>;
  loadAdapter(engine: EngineHandle, file: AdapterFile): Promise<AdapterHandle>;
  adapterId(adapter: AdapterHandle): number;
  setAdapters(engine: EngineHandle, uses: AdapterUse[]): Promise<void>;
  setProjector(engine: EngineHandle, path: string | null, settings?: ProjectorSettings): Promise<void>;
  release(handle: ModelHandle | EngineHandle | AdapterHandle): Promise<void>;
  describePrompt(engine: EngineHandle, request: string): Promise<string>;
  generate(engine: EngineHandle, request: string): Promise<StreamHandle>;
  embed(engine: EngineHandle, request: string): Promise<StreamHandle>;
  rerank(engine: EngineHandle, request: string): Promise<StreamHandle>;
  /** Keeps the process alive until the stream is dropped. */
  watch(stream: StreamHandle, onNews: () => void): void;
  next(stream: StreamHandle, textOnly: boolean): string | { json: string; floats?: ArrayBuffer } | undefined;
  isDone(stream: StreamHandle): boolean;
  cancel(stream: StreamHandle): void;
  dropStream(stream: StreamHandle): void;
  saveState(engine: EngineHandle, path: string, stream: StreamHandle | null, most: number): Promise<void>;
  loadState(engine: EngineHandle, path: string): Promise<void>;
  clearCache(engine: EngineHandle): Promise<void>;
  /** The callback must not throw. A channel does not keep the process alive. */
  openChannel(callback: (value: number, text: string) => void): ChannelHandle;
  closeChannel(channel: ChannelHandle): void;
  logTo(channel: ChannelHandle): void;
}

const path = join(__dirname, "../build/suri.node");
if (!existsSync(path)) {
  throw new Error(
    `${path} is not built. Run "npm rebuild @suri/node" with install scripts allowed, ` +
      `or in a clone "npm run build".`,
  );
}
export const native = createRequire(__filename)(path) as Addon;
