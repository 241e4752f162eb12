#include "backends/cpu/row_stage.h"

#include <cmath>
#include <stdexcept>

#include "backends/cpu/routing.h"

namespace suri::cpu {
namespace {

struct RowTasks {
  RowSet rows;
  Rows x;      // the first input
  Rows other;  // the second
  Rows y;
  StageContext& context;

  RowTask operator()(const op::Embed& embed) const {
    context.need_workspace(context.program.weights[embed.table].row_bytes());
    const int64_t last_row = context.program.weights[embed.table].rows() - 1;
    return [embed, last_row, rows = rows, y = y](const Frame& frame, int row, std::byte* workspace) {
      const Step& step = frame.step;
      const ptrdiff_t token = step.token_of(rows, row);
      if (embed.index == op::Embed::Index::kPosition) {
        frame.weights.look_up(embed.table, step.positions[token][0], y.at(frame, row), workspace);
      } else if (embed.index == op::Embed::Index::kSegment) {
        const int64_t segment = step.segments.empty() ? 0 : step.segments[token];
        frame.weights.look_up(embed.table, std::min(segment, last_row), y.at(frame, row), workspace);
      } else if (step.embeddings.empty()) {
        frame.weights.look_up(embed.table, step.tokens[token], y.at(frame, row), workspace);
      } else {
        std::copy_n(&step.embeddings[token * y.width], y.width, y.at(frame, row));
      }
    };
  }

  RowTask operator()(const op::Norm& norm) const {
    const bool shared = context.program.weights[norm.gain].elements() == norm.size;
    return [norm, shared, x = x, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const float* gain = frame.weights.vector(norm.gain);
      const float* bias = frame.weights.vector(norm.bias);
      for (int start = 0; start < x.width; start += norm.size) {
        const int offset = shared ? 0 : start;
        frame.kernels.norm(norm, x.at(frame, row) + start, gain + offset,
                           bias == nullptr ? nullptr : bias + offset, y.at(frame, row) + start);
      }
    };
  }

  RowTask operator()(const op::Activate& activate) const {
    return [activate, x = x, other = other, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const float* factors = other.buffer == kAbsent ? nullptr : other.at(frame, row);
      frame.kernels.activate(activate.function, x.at(frame, row), factors, y.at(frame, row), y.width);
    };
  }

  RowTask operator()(const op::Add& /*add*/) const {
    return [x = x, other = other, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      frame.kernels.add(x.at(frame, row), other.at(frame, row), y.at(frame, row), y.width);
    };
  }

  RowTask operator()(const op::Scale& scale) const {
    return [scale, x = x, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      frame.kernels.scale(x.at(frame, row), scale.factor, y.at(frame, row), y.width);
    };
  }

  // In double: a float angle is off by a hundredth of a radian at position 100,000.
  RowTask operator()(const op::RopeAngles& angles) const {
    return [&angles, rows = rows, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const Position& position = frame.step.positions[frame.step.token_of(rows, row)];
      const int pairs = y.width / 2;
      for (int i = 0; i < pairs; ++i) {
        const double angle =
            double{angles.frequencies[i]} * position[angles.axes.empty() ? 0 : angles.axes[i]];
        y.at(frame, row)[i] = static_cast<float>(std::cos(angle) * angles.magnitude);
        y.at(frame, row)[pairs + i] = static_cast<float>(std::sin(angle) * angles.magnitude);
      }
    };
  }

  RowTask operator()(const op::Rope& rope) const {
    return [rope, x = x, angles = other, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      for (int head = 0; head < x.width; head += rope.head_size) {
        const float* source = x.at(frame, row) + head;
        float* target = y.at(frame, row) + head;
        frame.kernels.rotate(rope.style, source, angles.at(frame, row), angles.width / 2, target);
        std::copy(source + angles.width, source + rope.head_size, target + angles.width);
      }
    };
  }

  RowTask operator()(const op::Store& store) const {
    context.need_workspace(PageStore::store_workspace_bytes(context.program.state.rows[store.state]));
    const int group = context.program.state.rows[store.state].group;
    return [store, group, keys = x, values = other](const Frame& frame, int token, std::byte* workspace) {
      const Range& range = frame.step.range_of(token);
      const int index = range.cache_index + token - range.first;
      frame.pages.store(store.state, range.pages[group][index / kPageRows], index % kPageRows,
                        keys.at(frame, token), values.at(frame, token), frame.kernels, workspace);
    };
  }

  RowTask operator()(const op::Route& route) const {
    context.need_workspace(routing_workspace_bytes(x.width));
    return [route, x = x, y = y](const Frame& frame, int row, std::byte* workspace) {
      route_token(route, {x.at(frame, row), static_cast<size_t>(x.width)}, frame.weights.vector(route.bias),
                  y.at(frame, row), frame.kernels, workspace);
    };
  }

  RowTask operator()(const op::SelectOutputs& /*select*/) const {
    return [x = x, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      std::copy_n(x.at(frame, frame.step.outputs[row]), y.width, y.at(frame, row));
    };
  }

  template <class Other>
  RowTask operator()(const Other& /*op*/) const {
    throw std::logic_error("the op is not row-wise");
  }
};

}  // namespace

void RowStage::run(const Frame& frame) const {
  for_each_row(frame.threads, frame.step.row_count(rows_), [&](int row, int thread) {
    for (const RowTask& task : tasks_) task(frame, row, frame.workspace(thread));
  });
}

RowTask make_row_task(const Node& node, const std::vector<Rows>& inputs, Rows output, StageContext& context) {
  const auto input = [&](size_t index) { return index < inputs.size() ? inputs[index] : Rows{}; };
  return std::visit(RowTasks{node.rows, input(0), input(1), output, context}, node.op);
}

}  // namespace suri::cpu
