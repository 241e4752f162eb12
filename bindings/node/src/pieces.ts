import { clearImmediate, setImmediate } from "node:timers";
import type { Control } from "./control";
import { native, type Piece, type StreamHandle } from "./native";

export interface Reader {
  onPiece: (piece: Piece) => void;
  /** Whether it needs only the text of the pieces before the last, of a single result. */
  textOnly?: boolean;
  atEnd?: () => Promise<void>;
}

function nextPiece(stream: StreamHandle, textOnly: boolean): Piece | undefined {
  const read = native.next(stream, textOnly);
  if (read === undefined) return undefined;
  if (typeof read === "string") return { index: 0, text: read };
  return { ...(JSON.parse(read.json) as Piece), embedding: read.floats && new Float32Array(read.floats) };
}

/** Ends when a result comes a second time, since a quick model always has more. What is left brings news of its own. */
function available(stream: StreamHandle, textOnly: boolean): Piece[] {
  const pieces: Piece[] = [];
  const seen = new Set<Piece["index"]>();
  for (let piece = nextPiece(stream, textOnly); piece; piece = nextPiece(stream, textOnly)) {
    pieces.push(piece);
    if (seen.has(piece.index)) break;
    seen.add(piece.index);
  }
  return pieces;
}

/** Reads a stream to its end, and drops it. */
export async function readPieces(
  stream: StreamHandle,
  control: Control,
  { onPiece, textOnly = false, atEnd }: Reader,
): Promise<void> {
  const forget = control.onStop(() => native.cancel(stream));
  let scheduled: NodeJS.Immediate | undefined;
  let reading = true;
  try {
    await new Promise<void>((resolve, reject: (error: Error) => void) => {
      const read = () => {
        scheduled = undefined;
        try {
          available(stream, textOnly).forEach(onPiece);
          if (native.isDone(stream)) resolve();
        } catch (error) {
          reject(error as Error);
        }
      };
      // Once in each turn of the event loop, which a slow callback would otherwise never give back.
      native.watch(stream, () => {
        if (reading) scheduled ??= setImmediate(read);
      });
    });
    await atEnd?.();
  } finally {
    reading = false;
    clearImmediate(scheduled);
    forget();
    native.dropStream(stream);
  }
}
