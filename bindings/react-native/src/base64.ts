const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** Of the values as little-endian 32-bit floats. Not every runtime has btoa. */
export function floatsToBase64(values: readonly number[]): string {
  const size = values.length * 4;
  const bytes = new DataView(new ArrayBuffer(size + 3));
  values.forEach((value, index) => bytes.setFloat32(index * 4, value, true));
  let text = "";
  for (let bit = 0; bit < size * 8; bit += 6) {
    text += DIGITS.charAt((bytes.getUint16(bit >> 3) >> (10 - (bit & 7))) & 63);
  }
  return text.padEnd(Math.ceil(size / 3) * 4, "=");
}
