#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/text_file.h"
#include "formats/gguf_writer.h"
#include "formats/safetensors_file.h"
#include "support/files.h"
#include "tools/convert.h"
#include "vision/vision.h"

namespace suri::testing {

inline Checkpoint seeing_folder(const std::string& name) {
  return open_checkpoint(fixture("vision/" + name));
}

// One of the results of transformers that make_vision.py describes.
inline std::vector<float> reference_values(const std::string& name, std::string_view what) {
  const std::vector<Tensor> all = read_safetensors_file(fixture("vision/" + name + "/expected.safetensors"));
  return std::ranges::find(all, what, &Tensor::name)->to_floats();
}

inline std::vector<Image> two_pictures() {
  return {decode_image(read_file(fixture("vision/wide.png")), "wide.png"),
          decode_image(read_file(fixture("vision/tall.png")), "tall.png")};
}

inline Image plain_picture(int width, int height, uint8_t level = 7) {
  return {width, height, std::vector<uint8_t>(size_t{3} * width * height, level)};
}

inline std::vector<std::shared_ptr<const Tile>> tiles_of(const Vision& vision,
                                                         const std::vector<Image>& images) {
  std::vector<std::shared_ptr<const Tile>> tiles;
  for (const Image& image : images) {
    for (const ImagePiece& piece : vision.lay_out(image)) {
      if (piece.tile) tiles.push_back(piece.tile);
    }
  }
  return tiles;
}

// The rows of all the tiles.
inline std::vector<float> encode_pictures(const Vision& vision, TensorType cache = TensorType::kF32,
                                          const Backend& backend = *make_cpu_backend({})) {
  Capacity capacity = vision.capacity();
  capacity.key_type = capacity.value_type = cache;
  const std::unique_ptr<Executor> executor = backend.load(vision.program(), capacity, {});
  std::vector<float> rows;
  for (const auto& tile : tiles_of(vision, two_pictures())) {
    const size_t first = rows.size();
    rows.resize(first + static_cast<size_t>(tile->tokens) * vision.width());
    vision.encode(*executor, *tile, std::span(rows).subspan(first));
  }
  return rows;
}

inline double relative_distance(const std::vector<float>& found, const std::vector<float>& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double difference = 0;
  double length = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    difference += std::pow(found[i] - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / length);
}

inline Checkpoint as_file(const GgufContent& content, const std::filesystem::path& path) {
  write_gguf(path, content.keys, content.tensors, {});
  return open_checkpoint(path);
}

// A copy in which `change` has had each tensor. Those whose name it empties are left out.
inline Checkpoint with_tensors(const Checkpoint& original, const std::function<void(Tensor&)>& change) {
  Checkpoint changed;
  changed.format = original.format;
  changed.path = original.path;
  changed.metadata = original.metadata;
  for (Tensor tensor : original.tensors()) {
    change(tensor);
    if (!tensor.name.empty()) changed.add(std::move(tensor));
  }
  return changed;
}

inline std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  if (const size_t place = text.find(old); place != std::string::npos)
    text.replace(place, old.size(), replacement);
  return text;
}

}  // namespace suri::testing
