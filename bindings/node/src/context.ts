import { loraFiles } from "./adapters";
import { bench } from "./bench";
import { formatChat } from "./chat";
import * as check from "./checks";
import { complete } from "./completion";
import { Control, ignore } from "./control";
import { CPU } from "./devices";
import { modelInfo, systemInfo } from "./facts";
import { iterate } from "./iterator";
import { native, PARSE_SPECIAL, type PromptFacts } from "./native";
import type * as In from "./options";
import { LlamaParallelAPI, QUEUE } from "./parallel";
import { markedPrompt, readMediaPaths, tokenizedWithPictures } from "./pictures";
import { loadProjector } from "./projector";
import { Queue } from "./queue";
import { readRequest } from "./request";
import type * as Out from "./results";
import { embedding, ranking } from "./retrieval";
import type { Session } from "./session";
import { UnsupportedCalls } from "./unsupported";

type OnToken = (item: Out.LlamaCompletionToken) => void;

/** A loaded model. Calls that overlap run as one batch. */
export class LlamaContext extends UnsupportedCalls {
  readonly parallel: LlamaParallelAPI;
  readonly [QUEUE]: Queue;
  readonly #session: Session;
  readonly #completions = new Set<Control>();

  constructor(session: Session) {
    super(session);
    this.#session = session;
    this[QUEUE] = new Queue(session);
    this.parallel = new LlamaParallelAPI(this);
  }

  get #open(): Session {
    this.#session.checkOpen();
    return this.#session;
  }

  /** If `onToken` throws, the completion stops and rejects with that error. */
  completion(options: In.LlamaCompletionOptions, onToken?: OnToken): Promise<Out.LlamaCompletionResult> {
    return this.#complete(options, new Control(), onToken);
  }

  /** A completion whose items come from an async iterator. It starts at once. */
  stream(options: In.LlamaCompletionOptions): Out.CompletionStream {
    const control = new Control();
    return iterate((onToken) => this.#complete(options, control, onToken), control);
  }

  async #complete(options: unknown, control: Control, onToken?: OnToken): Promise<Out.LlamaCompletionResult> {
    check.callback(onToken, "onToken");
    const request = readRequest(this.#open, options);
    this.#completions.add(control);
    try {
      return (await complete(this.#session, request, control, (item) => onToken?.(item))).result();
    } finally {
      this.#completions.delete(control);
    }
  }

  /** All running completions and streams, but for those of `parallel`, resolve with `interrupted`. */
  stopCompletion(): void {
    for (const control of this.#completions) control.stop();
  }

  /** Spread the result into the options of a completion to run the chat, with its tools and its format. */
  getFormattedChat(
    messages: In.ChatMessage[],
    template?: string,
    params?: In.ChatOptions,
  ): Out.FormattedChatResult {
    const fields = check.object(params ?? {}, "params");
    return formatChat(this.#open, { ...fields, messages, chat_template: template });
  }

  async tokenize(text: string, params?: { media_paths?: string[] }): Promise<Out.TokenizeResult> {
    const images = readMediaPaths(check.object(params ?? {}, "params"));
    const session = this.#session;
    if (images.length > 0) {
      const request = check.toJson(markedPrompt(check.text(text, "text"), images));
      const facts = await session.withEngine(new Control(), ({ handle }) => {
        session.vision.check();
        return native.describePrompt(handle, request);
      });
      return tokenizedWithPictures(JSON.parse(facts) as PromptFacts);
    }
    const tokens = await session.call(new Control(), () =>
      native.tokenize(session.model, check.text(text, "text"), PARSE_SPECIAL),
    );
    return { tokens: new Int32Array(tokens), has_media: false };
  }

  detokenize(tokens: number[] | Int32Array): Promise<string> {
    const session = this.#session;
    return session.call(new Control(), () =>
      native.detokenize(session.model, check.tokens(tokens, "tokens")),
    );
  }

  async embedding(text: string, params?: In.EmbeddingParams): Promise<Out.EmbeddingResult> {
    return { embedding: await embedding(this.#open, text, params)(new Control()) };
  }

  /** The best document comes first. */
  async rerank(query: string, documents: string[], params?: In.RerankParams): Promise<Out.RankedDocument[]> {
    return ranking(this.#open, query, documents, params)(new Control());
  }

  /** Saves the state of the latest completion, or of the session that was loaded after it. */
  async saveSession(path: string): Promise<void> {
    const file = check.path(path, "path");
    await this.#open.inTurn(({ handle }) => native.saveState(handle, file, null, 0));
  }

  /** Adds a saved session to the cache, for any prompt that starts alike. */
  async loadSession(path: string): Promise<void> {
    const file = check.path(path, "path");
    await this.#open.inTurn(({ handle }) => native.loadState(handle, file));
  }

  /** Returns at once. Later calls wait until the cache is empty. */
  clearCache(clearData = false): void {
    check.flag(clearData, "clearData");
    // It fails only without an engine, and then there is no cache.
    this.#open.inTurn(({ handle }) => native.clearCache(handle)).catch(ignore);
  }

  /** Replaces the LoRAs for later calls, which wait for them. So it need not be awaited. */
  applyLoraAdapters(adapters: In.LoraAdapter[]): Promise<true> {
    const session = this.#open;
    const files = loraFiles(adapters, "adapters");
    if (session.settings.tokenizerOnly && files.length === 0) return Promise.resolve(true);
    for (const { path } of files) check.exists(path);
    return session.change(session.loras, files, (engine) => engine.adapters.replaceLoras(files));
  }

  removeLoraAdapters(): Promise<true> {
    return this.applyLoraAdapters([]);
  }

  getLoadedLoraAdapters(): Required<In.LoraAdapter>[] {
    return this.#open.loras.expected.map(({ path, scale }) => ({ path, scaled: scale }));
  }

  /** Loads an encoder of pictures for later calls, which wait for it. So it need not be awaited. */
  initMultimodal(options: In.MultimodalOptions): Promise<true> {
    const session = this.#open;
    const fields = check.object(options, "options");
    const tokens = (name: string) => Math.max(check.optional(fields, name, check.integer) ?? 0, 0);
    const onCpu = !check.optional(fields, "use_gpu", check.flag);
    const settings = { least: tokens("image_min_tokens"), most: tokens("image_max_tokens"), onCpu };
    const path = check.exists(check.path(fields.path, "path"));
    return session.change(session.vision, true, (engine) => loadProjector(engine, path, settings));
  }

  releaseMultimodal(): Promise<true> {
    const session = this.#open;
    if (session.settings.tokenizerOnly) return Promise.resolve(true);
    return session.change(session.vision, false, ({ handle }) => native.setProjector(handle, null));
  }

  isMultimodalEnabled(): boolean {
    return this.#open.vision.expected;
  }

  getMultimodalSupport(): { vision: boolean; audio: boolean } {
    return { vision: this.isMultimodalEnabled(), audio: false };
  }

  /** Times `pl` prompts of `pp` tokens, each with `tg` further ones, `nr` times over. It clears the cache. */
  bench(pp: number, tg: number, pl: number, nr: number): Promise<Out.BenchResult> {
    return bench(this.#session, pp, tg, pl, nr);
  }

  getModelInfo(): Out.ModelInfo {
    return modelInfo(this.#open);
  }

  getSystemInfo(): string {
    this.#session.checkOpen();
    return systemInfo();
  }

  /** The GPUs that hold a part of the model, or else the CPU. */
  getUsedDevices(): string[] {
    const { settings, gpus } = this.#open;
    if (settings.tokenizerOnly) return [];
    return gpus.length > 0 ? gpus : [CPU];
  }

  isJinjaSupported(): boolean {
    return Boolean(this.#open.facts.chat_template ?? this.#session.facts.tool_template);
  }

  isLlamaChatSupported(): boolean {
    return Boolean(this.#open.facts.chat_template);
  }

  /** Running completions resolve with `interrupted`. A second release is harmless. */
  release(): Promise<void> {
    return this.#session.release();
  }
}
