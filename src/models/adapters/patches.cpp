#include "models/adapters/patches.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/model.h"

namespace suri {
namespace {

// Consecutive rows of a view that come from one tensor.
struct SourcePlace {
  const RowSource* source = nullptr;
  int64_t first = 0;
  bool transposed = false;
  std::vector<int64_t> of_rows;  // the source's row for each of them; if transposed, its column
  std::vector<int64_t> of_columns;
};

std::vector<SourcePlace> placements_of(const Tensor& view, int part) {
  const bool transposed = is_transposed(view, part);
  const auto origin = [&](int64_t row, int64_t column) {
    const Origin found = view.source->origin(part * part_rows(view) + row, column);
    return transposed ? Origin{found.source, found.column, found.row} : found;
  };
  const int64_t last = view.columns() - 1;
  std::vector<SourcePlace> placements;
  for (int64_t row = 0; row < part_rows(view); ++row) {
    const Origin end = origin(row, last);
    if (placements.empty() || placements.back().source != end.source) {
      placements.push_back({end.source, row, transposed});
      for (int64_t column = 0; column <= last; ++column) {
        const Origin found = origin(row, column);
        placements.back().of_columns.push_back(
            found.source == end.source && found.row == end.row ? found.column : -1);
      }
    }
    const std::vector<int64_t>& columns = placements.back().of_columns;
    if (columns.back() != end.column || columns.front() < 0)
      throw UnsupportedError("tensor {} is rearranged in a way that a LoRA cannot follow", quote(view.name));
    placements.back().of_rows.push_back(end.row);
  }
  return placements;
}

// Puts `vectors[start + i]` at `places[i] - first`.
std::vector<const float*> scattered(const std::vector<const float*>& vectors, int64_t start,
                                    const std::vector<int64_t>& places, int64_t first) {
  std::vector<const float*> result(std::ranges::max(places) + 1 - first);
  for (size_t i = 0; i < places.size(); ++i) result[places[i] - first] = vectors[start + i];
  return result;
}

// The other way round, into `size` vectors. Empty if all are null.
std::vector<const float*> gathered(const std::vector<const float*>& vectors, int64_t first,
                                   const std::vector<int64_t>& places, int64_t start, int64_t size) {
  std::vector<const float*> result;
  for (size_t i = 0; i < places.size(); ++i) {
    const int64_t index = places[i] - first;
    if (index < 0 || index >= std::ssize(vectors) || vectors[index] == nullptr) continue;
    result.resize(size);
    result[start + i] = vectors[index];
  }
  return result;
}

Patch whole_patch(std::shared_ptr<const Factors> factors, bool transposed) {
  Patch patch{.factors = std::move(factors)};
  const auto point_into = [&](const std::vector<float>& values, std::vector<const float*>& vectors) {
    for (size_t start = 0; start < values.size(); start += patch.factors->rank)
      vectors.push_back(&values[start]);
  };
  point_into(patch.factors->outputs, transposed ? patch.columns : patch.rows);
  point_into(patch.factors->inputs, transposed ? patch.rows : patch.columns);
  return patch;
}

}  // namespace

bool is_transposed(const Tensor& view, int part) {
  const int64_t first = part * part_rows(view);
  const Origin corner = view.source->origin(first, 0);
  if (view.columns() > 1) return view.source->origin(first, 1).row != corner.row;
  return part_rows(view) > 1 && view.source->origin(first + 1, 0).column != corner.column;
}

Tensor Patches::add_placeholder(const std::string& name, const FactorsByPart& parts, bool transposed) {
  if (parts.size() > kMaxExperts) {
    throw LimitError("tensor {} is for {} experts or heads, over the limit of {}", quote(parts[0]->name),
                     parts.size(), kMaxExperts);
  }
  Shape shape = {parts[0]->columns(), parts[0]->rows()};
  if (transposed) std::swap(shape[0], shape[1]);
  if (parts.size() > 1) shape.push_back(std::ssize(parts));
  Tensor matrix = placeholder(name, std::move(shape));
  for (int part = 0; part < std::ssize(parts); ++part)
    add(matrix, part, whole_patch(parts[part], transposed));
  return matrix;
}

void Patches::add(const Tensor& view, int part, const Patch& patch) {
  for (const SourcePlace& place : placements_of(view, part)) {
    Patch moved{patch.factors, patch.use,
                std::ranges::min(place.transposed ? place.of_columns : place.of_rows)};
    moved.rows = scattered(patch.rows, place.first, place.of_rows, place.transposed ? 0 : moved.first_row);
    moved.columns = scattered(patch.columns, 0, place.of_columns, place.transposed ? moved.first_row : 0);
    if (place.transposed) std::swap(moved.rows, moved.columns);
    by_source_[place.source].push_back(std::move(moved));
  }
}

std::string Patches::name_on(const Tensor& view) const {
  const auto entry =
      view.elements() == 0 ? by_source_.end() : by_source_.find(view.source->origin(0, 0).source);
  return entry == by_source_.end() ? view.name : entry->second.front().factors->name;
}

std::vector<Patch> Patches::on(const Tensor& view, int part) const {
  const int64_t rows = part_rows(view);
  // Experts are most of a model's rows, and each comes from one tensor.
  if (part_count(view) > 1 && !by_source_.contains(view.source->origin(part * rows, 0).source)) return {};
  std::vector<Patch> found;
  for (const SourcePlace& place : placements_of(view, part)) {
    const auto entry = by_source_.find(place.source);
    if (entry == by_source_.end()) continue;
    const auto [lowest, highest] = std::ranges::minmax(place.transposed ? place.of_columns : place.of_rows);
    for (const Patch& patch : entry->second) {
      if (highest < patch.first_row || lowest >= patch.first_row + std::ssize(patch.rows)) continue;
      const auto take = [&](bool of_rows, const std::vector<int64_t>& places, int64_t start, int64_t size) {
        return gathered(of_rows ? patch.rows : patch.columns, of_rows ? patch.first_row : 0, places, start,
                        size);
      };
      Patch moved{patch.factors, patch.use, 0, take(!place.transposed, place.of_rows, place.first, rows),
                  take(place.transposed, place.of_columns, 0, view.columns())};
      if (!moved.rows.empty() && !moved.columns.empty()) found.push_back(std::move(moved));
    }
  }
  return found;
}

}  // namespace suri
