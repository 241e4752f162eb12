// The spec of the C++ module. Requests and results are the JSON of suri's C API.
import type { CodegenTypes, TurboModule } from "react-native";
import { TurboModuleRegistry } from "react-native";

/** A LoRA, or a control vector with its layers. */
export type AdapterFile = {
  path: string;
  scale: number;
  isVector: boolean;
  firstLayer: number;
  lastLayer: number;
};

/** As in `suri_model_options` and `suri_load_options`, where 0 and "" stand for the default. */
export type LoadOptions = {
  path: string;
  chatTemplate: string;
  tokenizerOnly: boolean;
  weights: boolean;
  /** `engineInfo` then tells what loading would come to. */
  plans: boolean;
  /** 0 for none, and below that as many as fit. */
  gpuLayers: number;
  devices: string;
  context: number;
  stepTokens: number;
  threads: number;
  ropeBase: number;
  ropeFactor: number;
  yarnExtrapolation: number;
  yarnAttention: number;
  yarnBetaFast: number;
  yarnBetaSlow: number;
  noMmap: boolean;
  lock: boolean;
  adapters: AdapterFile[];
  projector: string;
  imageMinTokens: number;
  imageMaxTokens: number;
  speculation: string;
  draftModel: string;
  draftMax: number;
  draftMin: number;
  draftProbability: number;
};

/** A model or a stream. The garbage collector frees what was not released or dropped. */
export type Handle = CodegenTypes.UnsafeObject;

/** A method with a ticket returns at once, and answers through tickets.ts. */
export interface Spec extends TurboModule {
  /** Gives a model. */
  load(ticket: number, options: LoadOptions): void;
  release(ticket: number, model: Handle): void;
  modelInfo(model: Handle): string;
  engineInfo(model: Handle): string;

  tokenize(model: Handle, text: string, addSpecial: boolean): number[];
  /** A string in JSON. */
  detokenize(model: Handle, tokens: number[], continues: boolean): string;
  tokenBytes(model: Handle, token: number): number[];

  saveState(ticket: number, model: Handle, path: string): void;
  loadState(ticket: number, model: Handle, path: string): void;

  /** Each gives a stream. Those without a ticket prepare the request on the caller's thread. */
  generate(ticket: number, model: Handle, request: string): void;
  generateNow(model: Handle, request: string): Handle;
  embedNow(model: Handle, request: string): Handle;

  /** Notifies the ticket whenever `next` has something new. */
  watch(ticket: number, stream: Handle): void;
  next(stream: Handle, wait: boolean): string | null;
  /** These two wait for the stream's end. */
  result(stream: Handle, index: number): string;
  embedding(stream: Handle, index: number): number[];
  cancel(stream: Handle): void;
  drop(stream: Handle): void;
}

export default TurboModuleRegistry.getEnforcing<Spec>("Suri");
