import * as check from "./checks";
import { LlamaContext } from "./context";
import { Control, ignore } from "./control";
import { describeDevices } from "./devices";
import { fileInfo } from "./facts";
import { addNativeLogListener, type LogListener, setLogging } from "./log";
import { native } from "./native";
import type * as In from "./options";
import { QUEUE } from "./parallel";
import type { Queued } from "./queue";
import type * as Out from "./results";
import { Session } from "./session";
import { readSettings } from "./settings";

type Callback<T> = (error: unknown, result?: T) => void;

function report<T>(
  { requestId, promise }: Queued<T>,
  callback?: Callback<T & { requestId: number }>,
): { requestId: number } {
  promise
    .then(
      (result) => callback?.(null, { ...result, requestId }),
      (error: unknown) => callback?.(error),
    )
    // A callback that throws at the end has no request left to fail.
    .catch(ignore);
  return { requestId };
}

let logging: { remove: () => void } | undefined;

/** The class that `loadModule` gives: a context with a constructor, and callbacks for parallel mode. */
export class ModuleContext extends LlamaContext {
  /** Reads the tokenizer before it returns. The weights load in the background, and calls wait for them. */
  constructor(options: In.LlamaModelOptions, onProgress?: (percent: number) => void) {
    check.callback(onProgress, "onProgress");
    const settings = readSettings(options);
    const opened = native.openModelNow(settings.path, settings.template, settings.tokenizerOnly);
    const session = new Session(settings, opened);
    super(session);
    const control = new Control();
    // The calls that wait report a load that failed by itself.
    control
      .run(settings.signal, () => session.load(control, onProgress))
      .catch(() => (control.failed ? session.release() : undefined));
  }

  static loadModelInfo(path: string, skip?: string[]): Promise<Out.GGUFModelInfo> {
    return fileInfo(path, check.listOf(check.text)(skip ?? [], "skip"));
  }

  static toggleNativeLog(enable: boolean, listener?: LogListener): void {
    setLogging(enable);
    logging?.remove();
    logging = enable && listener ? addNativeLogListener(listener) : undefined;
  }

  static getBackendDevicesInfo(): Out.BackendDeviceInfo[] {
    return describeDevices(native.listDevicesNow());
  }

  override tokenize(
    text: string,
    media?: string[] | { media_paths?: string[] },
  ): Promise<Out.TokenizeResult> {
    return super.tokenize(text, Array.isArray(media) ? { media_paths: media } : media);
  }

  enableParallelMode(config?: In.ParallelConfig): boolean {
    return this[QUEUE].enable(config);
  }

  disableParallelMode(): void {
    this[QUEUE].disable();
  }

  /** The callback gets each item of the stream, and then the result or an error. */
  queueCompletion(
    options: In.LlamaParallelCompletionOptions,
    callback?: Callback<Out.LlamaParallelCompletionToken | Out.LlamaParallelCompletionResult>,
  ): { requestId: number } {
    check.callback(callback, "callback");
    const queued = this[QUEUE].completion(options, (item) => callback?.(null, item));
    return report(queued, callback);
  }

  queueEmbedding(
    text: string,
    params?: In.EmbeddingParams,
    callback?: Callback<{ requestId: number; embedding: number[] }>,
  ): { requestId: number } {
    check.callback(callback, "callback");
    return report(this[QUEUE].embedding(text, params), callback);
  }

  queueRerank(
    query: string,
    documents: string[],
    params?: In.RerankParams,
    callback?: Callback<{ requestId: number; results: Out.RankedDocument[] }>,
  ): { requestId: number } {
    check.callback(callback, "callback");
    const { requestId, promise } = this[QUEUE].rerank(query, documents, params);
    return report({ requestId, promise: promise.then((results) => ({ results })) }, callback);
  }

  cancelRequest(requestId: number): void {
    this[QUEUE].cancel(requestId);
  }
}
