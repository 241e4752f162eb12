#include "backends/cpu/experts_stage.h"

#include "backends/cpu/adapting.h"
#include "backends/cpu/row_stage.h"
#include "backends/cpu/tally_stage.h"

namespace suri::cpu {
namespace {

// One token's visit to one expert.
struct Visit {
  int row;
  float weight;
};

// Consecutive visits to one expert that make one product.
struct Party {
  int expert;
  int first;
  int count;
};

class ExpertsStage final : public Stage {
 public:
  ExpertsStage(const ExpertsOperands& operands, StageContext& context)
      : operands_(operands),
        used_(operands.routing.width / 2),
        experts_(static_cast<int>(context.program.weights[operands.op.up].shape[2])),
        tallies_{tally_of(operands.op.gate, context), tally_of(operands.op.up, context),
                 tally_of(operands.op.down, context)} {
    const int visits = context.capacity.tokens * used_;
    context.need_slots(2 * visits);
    const Matrix& down = context.weights.matrix(operands.op.down);
    hidden_ = {context.add_buffer(sizeof(float) * visits * down.columns), down.columns};
    down_input_ = {down.kernel.input, hidden_.buffer, down.columns};
    if (down.kernel.input != InputForm::kFloats)
      down_input_.buffer = context.add_buffer(down_input_.bytes(visits));
    visits_ = context.add_buffer(sizeof(Visit) * visits);
    parties_ = context.add_buffer(sizeof(Party) * visits);
    counts_ = context.add_buffer(sizeof(int) * experts_);
    context.need_workspace(sizeof(PanelWorkspace) + sizeof(float) * kPanelRows * context.capacity.tokens);
    for (const BufferId id : {operands.input.buffer, operands.gate_input.buffer, operands.up_input.buffer,
                              operands.routing.buffer, operands.out.buffer}) {
      context.use(id);
    }
  }

  void run(const Frame& frame) const override {
    const int rows = frame.step.row_count(operands_.rows);
    if (rows == 0) return;
    const std::span<const Party> parties = sort_visits(frame, rows);
    take_adapters_down(frame, parties, std::array{operands_.op.gate, operands_.op.up});
    const int hidden_panels = divide_up(hidden_.width, kPanelRows);
    frame.threads.for_each(static_cast<int>(parties.size()) * hidden_panels, [&](int task, int thread) {
      expand(frame, parties, task / hidden_panels, task % hidden_panels, thread);
    });
    tally_inputs(frame, parties);
    take_adapters_down(frame, parties, std::array{operands_.op.down});
    if (down_input_.form != InputForm::kFloats) {
      for_each_row(frame.threads, rows * used_, [&](int visit, int /*thread*/) {
        down_input_.quantize(frame, hidden_.at(frame, visit), visit, rows * used_);
      });
    }
    const int panels = divide_up(operands_.out.width, kPanelRows);
    const int runs = runs_for_threads(frame, rows * used_ / static_cast<int>(parties.size()), panels);
    const int height = strip_rows(frame, rows, panels);
    const int strips = divide_up(operands_.out.width, height);
    frame.threads.for_each(runs * strips, [&](int task, int thread) {
      const int run = task / strips;
      contract(frame, parties, {task % strips * height, height}, {rows * run / runs, rows * (run + 1) / runs},
               thread);
    });
  }

 private:
  void tally_inputs(const Frame& frame, std::span<const Party> parties) const {
    const Visit* visits = frame.buffer<Visit>(visits_);
    for (InputTally* tally : tallies_) {
      add_to_tally(frame, tally, [&](const auto& add) {
        for (const Party& party : parties) {
          for (int i = party.first; i < party.first + party.count; ++i)
            add(party.expert,
                tally == tallies_.back() ? hidden_.at(frame, i) : operands_.input.at(frame, visits[i].row));
        }
      });
    }
  }

  // The down matrix takes the slots of the up matrix over.
  AdaptedRows adapted_rows(const Frame& frame, WeightId matrix, const Party& party) const {
    const auto row_of = [&](int index) -> AdaptedRows::Row {
      const int visit = party.first + index;
      const int row = frame.buffer<Visit>(visits_)[visit].row;
      return {frame.step.token_of(operands_.rows, row), 2 * visit + (matrix == operands_.op.gate),
              matrix == operands_.op.down ? hidden_.at(frame, visit) : operands_.input.at(frame, row)};
    };
    return {frame, matrix, party.expert, matrix == kAbsent ? 0 : party.count, row_of};
  }

  void take_adapters_down(const Frame& frame, std::span<const Party> parties,
                          std::span<const WeightId> matrices) const {
    if (std::ranges::none_of(matrices, [&](WeightId matrix) { return is_adapted(frame, matrix); })) return;
    frame.threads.for_each(static_cast<int>(parties.size() * matrices.size()), [&](int task, int /*thread*/) {
      adapted_rows(frame, matrices[task % matrices.size()], parties[task / matrices.size()]).go_down();
    });
  }

  // A counting sort by expert.
  std::span<const Party> sort_visits(const Frame& frame, int rows) const {
    int* next = frame.buffer<int>(counts_);
    std::fill_n(next, experts_, 0);
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < used_; ++i) ++next[static_cast<int>(operands_.routing.at(frame, row)[i])];
    }
    auto* parties = frame.buffer<Party>(parties_);
    size_t party_count = 0;
    for (int expert = 0, first = 0; expert < experts_; ++expert) {
      const int count = std::exchange(next[expert], first);
      const int chunk = product_tokens(count);
      for (int done = 0; done < count; done += chunk) {
        parties[party_count++] = {expert, first + done, std::min(chunk, count - done)};
      }
      first += count;
    }
    for (int row = 0; row < rows; ++row) {
      const float* routing = operands_.routing.at(frame, row);
      for (int i = 0; i < used_; ++i) {
        frame.buffer<Visit>(visits_)[next[static_cast<int>(routing[i])]++] = {row, routing[used_ + i]};
      }
    }
    return {parties, party_count};
  }

  // One panel of a party's hidden rows.
  void expand(const Frame& frame, std::span<const Party> parties, size_t index, int panel, int thread) const {
    const Party& party = parties[index];
    const op::Experts& op = operands_.op;
    const bool is_gated = op.gate != kAbsent;
    const PanelId first{is_gated ? op.gate : op.up, panel, party.expert};
    const PanelId up{op.up, panel, party.expert};
    const bool party_ends = (panel + 1) * kPanelRows >= hidden_.width && index + 1 < parties.size();
    const PanelId next = party_ends ? PanelId{first.matrix, 0, parties[index + 1].expert}
                                    : PanelId{first.matrix, panel + 1, party.expert};

    PanelWorkspace& workspace = PanelWorkspace::of(frame, thread);
    const int rows = frame.step.row_count(operands_.rows);
    const Visit* visits = frame.buffer<Visit>(visits_) + party.first;
    const auto row_of = [&](int i) { return visits[i].row; };
    const Strip whole{panel * kPanelRows, kPanelRows};
    const int width = whole.width_within(hidden_.width);
    const auto project = [&](PanelId id, PanelId then, const MatrixInput& input, WeightId bias,
                             PanelWorkspace::Sums& sums) {
      const AdaptedRows adapted = adapted_rows(frame, id.matrix, party);
      adapted.prefetch(whole);
      multiply_panel(frame, thread, id, whole, then, Operands{input, rows, party.count, row_of}, sums);
      adapted.go_up(whole, sums);
      for (int i = 0; op.weighs_input && i < party.count; ++i)
        frame.kernels.scale(sums[i], visits[i].weight, sums[i], width);
      add_bias(frame, bias, party, whole, hidden_.width, sums);
    };
    if (is_gated) project(first, up, operands_.gate_input, op.gate_bias, workspace.gate_sums);
    project(up, next, operands_.up_input, op.up_bias, workspace.sums);
    for (int i = 0; i < party.count; ++i) {
      frame.kernels.activate(op.function, is_gated ? workspace.gate_sums[i] : workspace.sums[i],
                             is_gated ? workspace.sums[i] : nullptr,
                             hidden_.at(frame, party.first + i) + whole.first, width);
    }
  }

  static void add_bias(const Frame& frame, WeightId bias, const Party& party, Strip strip, ptrdiff_t width,
                       PanelWorkspace::Sums& sums) {
    for (int i = 0; bias != kAbsent && i < party.count; ++i) {
      float* own = sums[i] + strip.offset();
      frame.kernels.add(own, frame.weights.vector(bias) + party.expert * width + strip.first, own,
                        strip.width_within(width));
    }
  }

  // Those of a party's visits that come from these rows.
  Party within(const Frame& frame, Party party, RowSpan rows) const {
    const Visit* visits = frame.buffer<Visit>(visits_);
    const auto first_from = [&](int row) {
      const auto is_before = [&](const Visit& visit) { return visit.row < row; };
      return static_cast<int>(
          std::partition_point(visits + party.first, visits + party.first + party.count, is_before) - visits);
    };
    return {party.expert, first_from(rows.begin), first_from(rows.end) - first_from(rows.begin)};
  }

  // One strip of the output, for a run of tokens. A single thread adds the experts, so their order is fixed.
  void contract(const Frame& frame, std::span<const Party> parties, Strip strip, RowSpan run,
                int thread) const {
    const int panel = strip.panel();
    const Matrix& down = frame.weights.matrix(operands_.op.down);
    const int rows = frame.step.row_count(operands_.rows);
    PanelWorkspace& workspace = PanelWorkspace::of(frame, thread);
    auto* totals = reinterpret_cast<float(*)[kPanelRows]>(frame.workspace(thread) + sizeof(PanelWorkspace));
    for (int row = run.begin; row < run.end; ++row) std::fill_n(totals[row], kPanelRows, 0.0F);
    for (size_t index = 0; index < parties.size(); ++index) {
      const Party party = within(frame, parties[index], run);
      if (party.count == 0) continue;
      const bool is_last = index + 1 == parties.size();
      const PanelId next{operands_.op.down, panel + is_last, parties[is_last ? 0 : index + 1].expert};
      const auto row_of = [&](int i) { return party.first + i; };
      const AdaptedRows adapted = adapted_rows(frame, operands_.op.down, party);
      adapted.prefetch(strip);
      multiply_panel(frame, thread, {operands_.op.down, panel, party.expert}, strip, next,
                     Operands{down_input_, rows * used_, party.count, row_of}, workspace.sums);
      adapted.go_up(strip, workspace.sums);
      add_bias(frame, operands_.op.down_bias, party, strip, down.rows, workspace.sums);
      for (int i = 0; i < party.count; ++i) {
        const Visit& visit = frame.buffer<Visit>(visits_)[party.first + i];
        frame.kernels.add_scaled(workspace.sums[i] + strip.offset(),
                                 operands_.op.weighs_input ? 1 : visit.weight, totals[visit.row], strip.rows);
      }
    }
    for (int row = run.begin; row < run.end; ++row) {
      std::copy_n(totals[row], strip.width_within(down.rows), operands_.out.at(frame, row) + strip.first);
    }
  }

  ExpertsOperands operands_;
  int used_;
  int experts_;
  std::array<InputTally*, 3> tallies_;  // of the gate, up and down matrices
  Rows hidden_;                         // a row for each visit
  MatrixInput down_input_;
  BufferId visits_;
  BufferId parties_;
  BufferId counts_;
};

}  // namespace

std::unique_ptr<Stage> make_experts_stage(const ExpertsOperands& operands, StageContext& context) {
  return std::make_unique<ExpertsStage>(operands, context);
}

}  // namespace suri::cpu
