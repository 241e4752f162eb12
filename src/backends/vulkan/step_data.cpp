#include "backends/vulkan/step_data.h"

#include <cstring>

#include "base/error.h"

namespace suri::vulkan {
namespace {

size_t round_upload(size_t bytes) {
  constexpr size_t kUnit = 4096;
  return kUnit * round_size(static_cast<uint>(divide_up(bytes, kUnit)));
}

}  // namespace

size_t full_step_bytes(const Schedule& schedule, const Capacity& capacity) {
  size_t token_bytes = sizeof(TokenInfo) + sizeof(int) + 2 * sizeof(uvec2);  // with an output, and runs
  for (const Given& given : schedule.given)
    token_bytes += sizeof(GivenRow) + sizeof(float) * given.node->width;
  size_t bytes = sizeof(StepHeader) + sizeof(RangeInfo) + token_bytes * capacity.tokens;
  for (const int pages : capacity.pages) bytes += sizeof(uvec2) * pages;
  return round_upload(bytes);
}

uint StepData::make_room(size_t bytes) {
  const size_t offset = round_up(bytes_.size(), 8);
  if (offset + bytes > INT32_MAX / 2)
    throw LimitError("a step's input is too large for a GPU; try a smaller batch (-ub)");
  bytes_.resize(offset + bytes);
  return static_cast<uint>(offset);
}

template <class T>
uint StepData::add(std::span<const T> values) {
  const uint offset = make_room(values.size_bytes());
  std::ranges::copy(std::as_bytes(values), bytes_.begin() + offset);
  return offset;
}

template <class T>
void StepData::put(uint first, size_t index, const T& value) {
  std::memcpy(&bytes_[first + index * sizeof value], &value, sizeof value);
}

uint StepData::add_tokens(const Step& step) {
  const uint first = make_room(sizeof(TokenInfo) * step.size());
  for (uint index = 0; index < step.ranges.size(); ++index) {
    const Range& range = step.ranges[index];
    for (int token = range.first; token < range.first + range.count; ++token) {
      const auto [time, height, width] = step.positions[token];
      put(first, token,
          TokenInfo{{time, height, width},
                    index,
                    range.cache_index + token - range.first,
                    range.visible_rows(token, {}).end});
    }
  }
  return first;
}

uint StepData::add_runs(const Step& step, RowSet rows, StepShape& shape) {
  const uint set = set_index(rows);
  const uint first = make_room(0);
  for (int row = 0; row < step.row_count(rows); ++shape.runs[set]) {
    const Range& range = step.range_of(step.token_of(rows, row));
    uvec2 run{static_cast<uint>(row), 0};
    for (; row < step.row_count(rows) && run.y < kRunTokens &&
           step.token_of(rows, row) < range.first + range.count;
         ++row)
      ++run.y;
    add<uvec2>({&run, 1});
    shape.longest_run[set] = std::max(shape.longest_run[set], std::bit_ceil(run.y));
  }
  return first;
}

// Only the pages that the range can touch are listed.
uint StepData::add_pages(const Range& range, int group, const Resources& resources, StepShape& shape) {
  const Retention& retention = resources.program.state.groups[group].retention;
  const std::vector<PageId>& table = range.pages[group];
  const int begin = retention.first_needed(range.cache_index);
  const int end = range.visible_rows(range.first + range.count - 1, retention).end;
  shape.segments[group] =
      std::max(shape.segments[group], round_size(divide_up(end, kSegmentRows) - begin / kSegmentRows));
  const size_t first_page = std::min<size_t>(begin / kPageRows, table.size());
  const uint first = make_room(sizeof(uvec2) * (table.size() - first_page));
  for (size_t page = first_page; page < table.size(); ++page)
    put(first, page - first_page, resources.state.page(group, table[page]).for_shader());
  return first - static_cast<uint>(sizeof(uvec2) * first_page);
}

uint StepData::add_ranges(const Step& step, const Resources& resources, StepShape& shape) {
  const uint first = make_room(sizeof(RangeInfo) * step.ranges.size());
  for (size_t index = 0; index < step.ranges.size(); ++index) {
    const Range& range = step.ranges[index];
    RangeInfo info{.slot = resources.state.slot(range.slot).for_shader(),
                   .first = static_cast<uint>(range.first),
                   .count = static_cast<uint>(range.count),
                   .cache_index = range.cache_index,
                   .source_rows = range.source_rows,
                   .adapters_at = make_room(sizeof(AdapterInfo) * range.adapters.size())};
    for (const auto& [adapter, scale] : range.adapters)
      put(info.adapters_at, info.adapters++,
          AdapterInfo{static_cast<const Adapter*>(adapter)->changes(), scale});
    for (int group = 0; group < std::ssize(range.pages); ++group)
      info.pages_at[group] = add_pages(range, group, resources, shape);
    put(first, index, info);
  }
  return first;
}

GivenRow StepData::add_given_row(const Step& step, int token, const Given& given, const Program& program) {
  const Op& op = given.node->op;
  const int width = given.node->width;
  const float* floats = nullptr;
  if (const auto* embed = std::get_if<op::Embed>(&op)) {
    const Tensor& table = program.weights[embed->table];
    const auto row = static_cast<int>(step.table_row(embed->index, token, table.rows()));
    if (row >= 0 && given.is_on_device) return {row};
    if (row >= 0) {
      const uint offset = make_room(sizeof(float) * width);
      table.read_floats(row, {reinterpret_cast<float*>(&bytes_[offset]), static_cast<size_t>(width)});
      return {row, offset};
    }
    floats = step.embedding_of(token, width);
  } else if (const auto* injected = std::get_if<op::Injected>(&op)) {
    floats = step.injected_of(token, *injected);
  } else if (const auto* receive = std::get_if<op::Receive>(&op)) {
    floats = step.exchanged(receive->first, token, width);
  } else {
    floats = &step.hidden[static_cast<size_t>(token) * width];
  }
  return {-1, floats == nullptr ? 0 : add<float>({floats, static_cast<size_t>(width)})};
}

uint StepData::add_given(const Step& step, const Schedule& schedule, const Program& program) {
  const uint first = make_room(sizeof(GivenRow) * schedule.given.size() * step.size());
  for (size_t index = 0; index < schedule.given.size(); ++index) {
    const Given& given = schedule.given[index];
    for (int row = 0; row < step.row_count(given.node->rows); ++row) {
      const int token = step.token_of(given.node->rows, row);
      put(first, index * step.size() + token, add_given_row(step, token, given, program));
    }
  }
  return first;
}

StepShape StepData::write(const Step& step, const Schedule& schedule, const Resources& resources,
                          bool is_adapted) {
  bytes_.clear();
  make_room(sizeof(StepHeader));
  StepShape shape{.pass = step.pass,
                  .is_adapted = is_adapted,
                  .ranges = round_size(static_cast<uint>(step.ranges.size()))};
  StepHeader header{.tokens_at = add_tokens(step),
                    .outputs_at = add(step.outputs),
                    .ranges_at = add_ranges(step, resources, shape),
                    .given_at = add_given(step, schedule, resources.program)};
  for (const RowSet rows : {RowSet::kAll, RowSet::kOutputs}) {
    const uint set = set_index(rows);
    header.rows[set] = step.row_count(rows);
    header.runs_at[set] = add_runs(step, rows, shape);
    header.runs[set] = shape.runs[set];
    shape.rows[set] = std::min<uint>(round_size(header.rows[set]), resources.capacity.tokens);
    shape.runs[set] = round_size(shape.runs[set]);
  }
  put(0, 0, header);
  shape.upload_bytes = round_upload(bytes_.size());
  return shape;
}

}  // namespace suri::vulkan
