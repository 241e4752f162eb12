import { notSupported } from "./checks";
import type { LoraAdapter } from "./options";
import type { Session } from "./session";

/* eslint-disable @typescript-eslint/no-unused-vars -- the parameters are part of the API */

/** The calls for adapters, images and audio. Those that only ask or clean up work, and find nothing. */
export class UnsupportedCalls {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  applyLoraAdapters(adapters: LoraAdapter[]): void {
    this.#session.checkOpen();
    if (!Array.isArray(adapters) || adapters.length > 0) throw notSupported("adapters");
  }

  removeLoraAdapters(): void {
    this.#session.checkOpen();
  }

  getLoadedLoraAdapters(): LoraAdapter[] {
    this.#session.checkOpen();
    return [];
  }

  initMultimodal(_options: { path: string; use_gpu?: boolean }): boolean {
    throw notSupported("images and audio clips");
  }

  isMultimodalEnabled(): boolean {
    this.#session.checkOpen();
    return false;
  }

  getMultimodalSupport(): { vision: boolean; audio: boolean } {
    this.#session.checkOpen();
    return { vision: false, audio: false };
  }

  releaseMultimodal(): void {
    this.#session.checkOpen();
  }

  initVocoder(_options: { path: string; n_batch?: number }): boolean {
    throw notSupported("audio completions");
  }

  isVocoderEnabled(): boolean {
    this.#session.checkOpen();
    return false;
  }

  releaseVocoder(): void {
    this.#session.checkOpen();
  }

  getFormattedAudioCompletion(_speaker: string | null, _text: string): { prompt: string; grammar?: string } {
    throw notSupported("audio completions");
  }

  getAudioCompletionGuideTokens(_text: string): Int32Array {
    throw notSupported("audio completions");
  }

  decodeAudioTokens(_tokens: number[] | Int32Array): Promise<Float32Array> {
    return Promise.reject(notSupported("audio completions"));
  }
}
