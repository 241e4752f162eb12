#include "backends/cpu/weights.h"

#include <algorithm>
#include <stdexcept>

#include "backends/cpu/panels.h"
#include "base/error.h"

namespace suri::cpu {

Weights::Weights(const Program& program, const KernelTable& kernels, const WeightOptions& options,
                 int threads)
    : program_(program), options_(options), entries_(program.weights.size()) {
  for (const auto& [id, pass] : program.passes) {
    for (const Node& node : pass.nodes) note_uses(node.op);
  }
  choose_streamed();
  for (size_t id = 0; id < entries_.size(); ++id) {
    const Tensor& tensor = program.weights[id];
    Entry& entry = entries_[id];
    entry.offset = bytes_;
    entry.first_task = tasks_;
    if (entry.form == Form::kPanels || entry.form == Form::kStreamed) {
      const auto rows = static_cast<int>(tensor.shape[1]);
      entry.matrix = {kernels.matrix(tensor.type), static_cast<int>(tensor.columns()), rows,
                      divide_up(rows, kPanelRows), kPanelRows * tensor.row_bytes()};
      if (entry.matrix.kernel.multiply == nullptr) {
        throw UnsupportedError("tensor {} has type {}, which the cpu back end does not run",
                               quote(tensor.name), type_info(tensor.type).name);
      }
      if (entry.form == Form::kStreamed) {
        streamed_bytes_ += tensor.bytes();
        staging_bytes_ = std::max(staging_bytes_, entry.matrix.panel_bytes);
        continue;
      }
      const auto panels = static_cast<int>(tensor.rows() / rows * entry.matrix.panels);
      bytes_ += panels * entry.matrix.panel_bytes;
      tasks_ += panels;
    } else if (entry.form != Form::kInFile) {
      const int64_t floats =
          entry.form == Form::kByDistance ? tensor.columns() * 2 * entry.bias_reach() : tensor.elements();
      bytes_ += round_up(sizeof(float) * floats, 64);
      ++tasks_;
    }
  }
  staging_offset_ = bytes_;
  bytes_ += 2 * staging_bytes_ * threads;
}

// Dense matrices have the first claim on memory, since every token reads all of them.
void Weights::choose_streamed() {
  size_t room = options_.resident_bytes;
  for (const bool experts : {false, true}) {
    for (size_t id = 0; id < entries_.size(); ++id) {
      const Tensor& tensor = program_.weights[id];
      if (entries_[id].form != Form::kPanels || (tensor.shape.size() > 2) != experts) continue;
      if (tensor.bytes() > room) {
        entries_[id].form = Form::kStreamed;
      } else {
        room -= tensor.bytes();
      }
    }
  }
}

void Weights::note_uses(const Op& op) {
  const auto hold = [&](Form form, std::initializer_list<WeightId> ids) {
    for (const WeightId id : ids) {
      if (id != kAbsent) entries_[id].form = form;
    }
  };
  if (const auto* embed = std::get_if<op::Embed>(&op)) {
    const bool stays_in_file =
        options_.use_file && !options_.lock && !program_.weights[embed->table].source->mapped().empty();
    if (!stays_in_file) hold(Form::kPanels, {embed->table});
  } else if (const auto* norm = std::get_if<op::Norm>(&op)) {
    hold(Form::kFloats, {norm->gain, norm->bias});
  } else if (const auto* matmul = std::get_if<op::MatMul>(&op)) {
    hold(Form::kPanels, {matmul->matrix});
    hold(Form::kFloats, {matmul->bias});
  } else if (const auto* route = std::get_if<op::Route>(&op)) {
    hold(Form::kFloats, {route->bias, route->factors});
  } else if (const auto* by_head = std::get_if<op::HeadMatMul>(&op)) {
    hold(Form::kPanels, {by_head->matrices});
  } else if (const auto* constant = std::get_if<op::Constant>(&op)) {
    hold(Form::kFloats, {constant->values});
  } else if (const auto* mamba = std::get_if<op::MambaScan>(&op)) {
    hold(Form::kTransposed, {mamba->rates});
    hold(Form::kFloats, {mamba->skip});
  } else if (const auto* experts = std::get_if<op::Experts>(&op)) {
    hold(Form::kPanels, {experts->gate, experts->up, experts->down});
    hold(Form::kFloats, {experts->gate_bias, experts->up_bias, experts->down_bias});
  } else if (const auto* convolve = std::get_if<op::Convolve>(&op)) {
    hold(Form::kTransposed, {convolve->taps});
    hold(Form::kFloats, {convolve->bias});
  } else if (const auto* scan = std::get_if<op::Mamba2Scan>(&op)) {
    hold(Form::kFloats, {scan->time.bias, scan->time.rates, scan->skip});
  } else if (const auto* net = std::get_if<op::DeltaNet>(&op)) {
    hold(Form::kFloats, {net->time.bias, net->time.rates});
  } else if (const auto* attention = std::get_if<op::Attention>(&op)) {
    hold(Form::kFloats, {attention->sinks});
    if (attention->bias.table == kAbsent) return;
    Entry& entry = entries_[attention->bias.table];
    if (entry.form == Form::kByDistance && entry.bias != attention->bias) {
      throw std::logic_error("one table serves two kinds of relative bias");
    }
    entry.form = Form::kByDistance;
    entry.bias = attention->bias;
  }
}

void Weights::load(ThreadPool& threads) {
  memory_ = MemoryRegion(bytes_, "the weights");
  if (options_.interleave) memory_.interleave();
  if (options_.lock) memory_.lock();
  for (Entry& entry : entries_) {
    if (entry.form == Form::kPanels) entry.matrix.data = memory_.data() + entry.offset;
  }

  std::vector<std::vector<std::byte>> rows(threads.size());
  const auto load_part = [&](int task, int thread) {
    const auto is_earlier = [&](const Entry& entry) { return entry.first_task <= task; };
    const auto id = static_cast<WeightId>(std::partition_point(entries_.begin(), entries_.end(), is_earlier) -
                                          entries_.begin() - 1);
    const Entry& entry = entries_[id];
    if (entry.form != Form::kPanels) return load_floats(id);
    const Matrix& matrix = entry.matrix;
    const int index = task - entry.first_task;
    rows[thread].resize(std::max(rows[thread].size(), matrix.panel_bytes));
    read_panel(id, index % matrix.panels, index / matrix.panels, rows[thread].data(), matrix.panel(index));
  };
  const int rounds = options_.progress ? std::min(tasks_, 100) : 1;
  for (int64_t round = 0; round < rounds; ++round) {
    const auto first = static_cast<int>(tasks_ * round / rounds);
    const auto end = static_cast<int>(tasks_ * (round + 1) / rounds);
    if (options_.progress) options_.progress(static_cast<float>(round) / static_cast<float>(rounds));
    threads.for_each(end - first, [&](int task, int thread) { load_part(first + task, thread); });
  }
}

void Weights::load_floats(WeightId id) const {
  const Tensor& tensor = program_.weights[id];
  const Entry& entry = entries_[id];
  auto* target = reinterpret_cast<float*>(memory_.data() + entry.offset);
  if (entry.form == Form::kFloats)
    return tensor.read_floats(0, {target, static_cast<size_t>(tensor.elements())});
  const std::vector<float> values = tensor.to_floats();
  const int64_t columns = tensor.columns();
  const auto rows = static_cast<int>(tensor.rows());
  for (int64_t column = 0; column < columns; ++column) {
    if (entry.form == Form::kTransposed) {
      for (int row = 0; row < rows; ++row) *target++ = values[row * columns + column];
    } else {
      for (int distance = -entry.bias_reach(); distance < entry.bias_reach(); ++distance) {
        *target++ = values[entry.bias.bucket(distance, rows) * columns + column];
      }
    }
  }
}

void Weights::read_panel(WeightId id, int index, int expert, std::byte* rows, std::byte* panel) const {
  const Tensor& tensor = program_.weights[id];
  const Matrix& matrix = entries_[id].matrix;
  const size_t filled = std::min(kPanelRows, matrix.rows - index * kPanelRows) * tensor.row_bytes();
  tensor.source->read(int64_t{expert} * matrix.rows + index * kPanelRows, {rows, filled});
  std::fill(rows + filled, rows + matrix.panel_bytes, std::byte{0});
  pack_panel(tensor.type, matrix.columns, rows, panel);
}

const std::byte* Weights::stream_panel(WeightId id, int index, int expert, int thread) const {
  std::byte* staging = memory_.data() + staging_offset_ + 2 * staging_bytes_ * thread;
  read_panel(id, index, expert, staging + staging_bytes_, staging);
  return staging;
}

void Weights::look_up(WeightId id, int64_t row, float* target, std::byte* workspace) const {
  const Tensor& tensor = program_.weights[id];
  if (entries_[id].form != Form::kPanels) {
    tensor.source->read(row, {workspace, tensor.row_bytes()});
  } else {
    const std::byte* panel = matrix(id).panel(static_cast<int>(row / kPanelRows));
    unpack_row(tensor.type, tensor.columns(), panel, static_cast<int>(row % kPanelRows), workspace);
  }
  decode(tensor.type, workspace, {target, static_cast<size_t>(tensor.columns())});
}

}  // namespace suri::cpu
