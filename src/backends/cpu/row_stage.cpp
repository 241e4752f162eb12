#include "backends/cpu/row_stage.h"

#include <cmath>
#include <stdexcept>

#include "backends/cpu/adapting.h"
#include "backends/cpu/routing.h"

namespace suri::cpu {
namespace {

struct RowTasks {
  using Floats = std::span<float>;

  RowSet rows;
  Rows x;      // the first input
  Rows other;  // the second
  Rows y;
  const std::vector<Rows>& inputs;
  StageContext& context;

  RowTask operator()(const op::Embed& embed) const {
    context.need_workspace(context.program.weights[embed.table].row_bytes());
    const int64_t size = context.program.weights[embed.table].rows();
    return [embed, size, rows = rows, y = y](const Frame& frame, int row, std::byte* workspace) {
      const int token = frame.step.token_of(rows, row);
      const Floats values(y.at(frame, row), y.width);
      const int64_t index = frame.step.table_row(embed.index, token, size);
      if (index < 0) {
        std::copy_n(frame.step.embedding_of(token, y.width), y.width, values.begin());
        return;
      }
      frame.weights.look_up(embed.table, index, values.data(), workspace);
      if (!frame.adapters.empty()) adapt_table_row(frame, token, embed.table, index, values);
    };
  }

  RowTask operator()(const op::Norm& norm) const {
    const bool shared = norm.gain == kAbsent || context.program.weights[norm.gain].elements() == norm.size;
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
      frame.kernels.scale_and_add(x.at(frame, row), scale.factor, scale.offset, y.at(frame, row), y.width);
    };
  }

  // For an op that needs only the kernels and its rows: `body(kernels, x, other, y)`.
  template <class Body>
  RowTask on_rows(Body body) const {
    return [body, x = x, other = other, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const auto floats = [&](Rows of) {
        return of.buffer == kAbsent ? std::span<float>() : std::span(of.at(frame, row), of.width);
      };
      body(frame.kernels, floats(x), floats(other), floats(y));
    };
  }

  RowTask operator()(const op::Multiply& /*multiply*/) const {
    return on_rows(
        [size = x.width / other.width](const KernelTable& kernels, Floats from, Floats factors, Floats to) {
          if (size == 1)
            return kernels.activate(Activation::kIdentity, from.data(), factors.data(), to.data(), to.size());
          for (size_t run = 0; run < factors.size(); ++run)
            kernels.scale(&from[run * size], factors[run], &to[run * size], size);
        });
  }

  RowTask operator()(const op::Sum& sum) const {
    return on_rows([sum](const KernelTable& kernels, Floats from, Floats /*other*/, Floats to) {
      for (size_t run = 0; run < to.size(); ++run) to[run] = kernels.sum(&from[run * sum.size], sum.size);
    });
  }

  RowTask operator()(const op::Mix& mix) const {
    return on_rows([mix, size = x.width / mix.parts](const KernelTable& kernels, Floats from, Floats weights,
                                                     Floats to) {
      std::ranges::fill(to, 0.0F);
      for (size_t i = 0; i < weights.size(); ++i)
        kernels.add_scaled(&from[i % mix.parts * size], weights[i], &to[i / mix.parts * size], size);
    });
  }

  RowTask operator()(const op::MatchLength& match) const {
    return on_rows(
        [match, size = other.width](const KernelTable& kernels, Floats from, Floats model, Floats to) {
          const float wanted = kernels.sum_squares(model.data(), 0, size);
          for (size_t start = 0; start < from.size(); start += size) {
            const float own = std::max(kernels.sum_squares(&from[start], 0, size), match.least * size);
            kernels.scale(&from[start], std::sqrt(wanted / own), &to[start], size);
          }
        });
  }

  RowTask operator()(const op::KeepOutliers& keep) const {
    return on_rows(
        [keep, size = x.width](const KernelTable& kernels, Floats from, Floats /*other*/, Floats to) {
          const float mean = kernels.sum(from.data(), size) / size;
          const float deviation = std::sqrt(kernels.sum_squares(from.data(), mean, size) / size);
          kernels.scale_and_add(from.data(), 1, -mean - keep.deviations * deviation, to.data(), size);
          kernels.activate(Activation::kRelu, to.data(), nullptr, to.data(), size);
        });
  }

  RowTask operator()(const op::Xielu& xielu) const {
    return on_rows([xielu](const KernelTable& kernels, Floats from, Floats /*other*/, Floats to) {
      kernels.xielu(xielu, from.data(), to.data(), to.size());
    });
  }

  RowTask operator()(const op::ScaleByPosition& scale) const {
    return [scale, rows = rows, x = x, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const float factor = scale.at(frame.step.positions[frame.step.token_of(rows, row)][0]);
      frame.kernels.scale(x.at(frame, row), factor, y.at(frame, row), y.width);
    };
  }

  RowTask operator()(const op::Hidden& /*hidden*/) const {
    return [rows = rows, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      const ptrdiff_t token = frame.step.token_of(rows, row);
      std::copy_n(&frame.step.hidden[token * y.width], y.width, y.at(frame, row));
    };
  }

  RowTask operator()(const op::Injected& injected) const {
    return [injected, rows = rows, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      if (const float* given = frame.step.injected_of(frame.step.token_of(rows, row), injected)) {
        std::copy_n(given, y.width, y.at(frame, row));
      } else {
        std::fill_n(y.at(frame, row), y.width, 0.0F);
      }
    };
  }

  RowTask operator()(const op::Send& send) const {
    return [send, rows = rows, x = x](const Frame& frame, int row, std::byte* /*workspace*/) {
      std::copy_n(x.at(frame, row), x.width,
                  frame.step.exchanged(send.first, frame.step.token_of(rows, row), x.width));
    };
  }

  RowTask operator()(const op::Receive& receive) const {
    return [receive, rows = rows, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      std::copy_n(frame.step.exchanged(receive.first, frame.step.token_of(rows, row), y.width), y.width,
                  y.at(frame, row));
    };
  }

  RowTask operator()(const op::Constant& constant) const {
    return [constant, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      std::copy_n(frame.weights.vector(constant.values), y.width, y.at(frame, row));
    };
  }

  RowTask operator()(const op::Join& join) const {
    return [&join, inputs = inputs, y = y](const Frame& frame, int row, std::byte* /*workspace*/) {
      float* target = y.at(frame, row);
      for (const auto [input, first, count] : join.runs)
        target = std::copy_n(inputs[input].at(frame, row) + first, count, target);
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
      const float* factors = frame.weights.vector(route.factors);
      float* chosen = y.at(frame, row);
      for (int i = 0; factors != nullptr && i < route.used; ++i)
        chosen[route.used + i] *= factors[static_cast<int>(chosen[i])];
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
  return std::visit(RowTasks{node.rows, input(0), input(1), output, inputs, context}, node.op);
}

}  // namespace suri::cpu
