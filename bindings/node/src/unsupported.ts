import { notSupported } from "./checks";
import type { Session } from "./session";

/* eslint-disable @typescript-eslint/no-unused-vars -- the parameters are part of the API */

/** The calls for audio. Those that only ask or clean up work, and find nothing. */
export class UnsupportedCalls {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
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
