import { StringDecoder } from "node:string_decoder";
import { type ModelHandle, native, type Piece } from "./native";

/** The length of the longest end of the text that a stop string starts with. */
function possibleStop(text: string, stops: string[]): number {
  let longest = 0;
  for (const stop of stops) {
    let length = Math.min(stop.length, text.length);
    while (length > longest && !text.endsWith(stop.slice(0, length))) --length;
    longest = Math.max(longest, length);
  }
  return longest;
}

/** A reply as the model spelled it, with the markers that the engine drops as it parses calls and reasoning. */
export class Transcript {
  readonly #decoder = new StringDecoder();
  #held = "";

  constructor(
    private readonly model: ModelHandle,
    private readonly stops: string[],
  ) {}

  /** Gives the text that is new. */
  add(piece: Piece): string {
    const bytes = native.spell(this.model, Int32Array.from(piece.tokens ?? []));
    const text = this.#held + this.#decoder.write(Buffer.from(bytes));
    if (piece.finish) {
      const stop = piece.stop_string ? text.lastIndexOf(piece.stop_string) : -1;
      return stop < 0 ? text + this.#decoder.end() : text.slice(0, stop);
    }
    const certain = text.length - possibleStop(text, this.stops);
    this.#held = text.slice(certain);
    return text.slice(0, certain);
  }
}
