import * as read from "./arguments";
import { likeString } from "./both";
import { modelFacts } from "./engine";
import { NO_WEIGHTS, readLoadParams } from "./loading";
import { createModel } from "./model";
import type { Handle, LoadOptions } from "./NativeSuri";
import native from "./NativeSuri";
import { job } from "./tickets";
import type { LlamaModel, LlamaModelInfo, LlamaModelParams } from "./types";

export * from "./types";

function load(options: LoadOptions): Promise<Handle> {
  return job<Handle>((ticket) => native.load(ticket, options)).catch((error: unknown) => {
    // Phones let an app lock very little. As in llamarn, the model then loads all the same.
    if (options.lock) return load({ ...options, lock: false });
    throw error;
  });
}

/** Loads a model. A rejection is an Error that can also be used like its message. */
export async function initLlama(params: LlamaModelParams): Promise<LlamaModel> {
  try {
    const { options, defaults } = readLoadParams(params);
    return createModel(await load(options), options.weights, defaults);
  } catch (error) {
    throw likeString(error);
  }
}

/** Describes a model without reading its weights. */
export async function loadLlamaModelInfo(modelPath: string): Promise<LlamaModelInfo> {
  try {
    const model = await load({ ...NO_WEIGHTS, path: read.path(modelPath, "modelPath") });
    const facts = modelFacts(model);
    await job((ticket) => native.release(ticket, model));
    return {
      n_params: facts.parameters ?? 0,
      n_vocab: facts.vocabulary,
      n_context: facts.trained_context ?? 0,
      n_embd: facts.width ?? 0,
      description: facts.description ?? "",
      gpuSupported: false,
      optimalGpuLayers: 0,
      quant_type: facts.weight_type ?? "Unknown",
      architecture: facts.architecture ?? "Unknown",
    };
  } catch (error) {
    throw likeString(error);
  }
}

export function multiply(a: number, b: number): number {
  if (typeof a !== "number" || typeof b !== "number") throw new TypeError("a and b must be numbers");
  return a * b;
}
