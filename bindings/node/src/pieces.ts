import { clearImmediate, setImmediate } from "node:timers";
import type { Control } from "./control";
import { native, type Piece, type StreamHandle } from "./native";

function available(stream: StreamHandle): Piece[] {
  const pieces: Piece[] = [];
  for (let read = native.next(stream); read; read = native.next(stream)) {
    const piece = JSON.parse(read.json) as Piece;
    if (read.floats) piece.embedding = new Float32Array(read.floats);
    pieces.push(piece);
  }
  return pieces;
}

/** Reads a stream to its end, runs `last` on it, and drops it. */
export async function readPieces(
  stream: StreamHandle,
  control: Control,
  onPiece: (piece: Piece) => void,
  last?: () => Promise<void>,
): Promise<void> {
  const forget = control.onStop(() => native.cancel(stream));
  let scheduled: NodeJS.Immediate | undefined;
  let reading = true;
  try {
    await new Promise<void>((resolve, reject: (error: Error) => void) => {
      const read = () => {
        scheduled = undefined;
        try {
          available(stream).forEach(onPiece);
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
    await last?.();
  } finally {
    reading = false;
    clearImmediate(scheduled);
    forget();
    native.dropStream(stream);
  }
}
