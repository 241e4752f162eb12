// Where a row's words lie in a page. Keys lie in stripes of 16 bytes, so that threads which each take a row
// read neighbouring words. A row of values lies in one piece. Two scales share a word.

uint code_index(Plane plane, uint head, uint row, uint word) {
  return plane.first + head * plane.head_stride + (word / plane.stripe * 64 + row) * plane.stripe +
         word % plane.stripe;
}

uint scale_index(Plane plane, uint head, uint row, uint block) {
  return plane.first + head * plane.head_stride + (plane.words + block / 2) * 64 + row;
}
