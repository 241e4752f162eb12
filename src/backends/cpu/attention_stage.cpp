#include "backends/cpu/attention_stage.h"

#include <cmath>

namespace suri::cpu {
namespace {

// With fewer tasks than this for each thread, the last one would keep the others waiting.
constexpr int kTasksPerThread = 4;

// Queries of one sequence that go through the kernel together, once for each stored head.
// Query q is that of row q / sharing, and of the q % sharing'th head among those that share a stored one.
struct QueryBlock {
  const Range* range;
  int first;
  int count;
  int first_segment;
  int segments;
  int first_part;  // of the queries * segments parts that the block leaves for each stored head
  int first_task;  // of the tasks for one stored head, when there is one for each segment
};

struct alignas(64) AttentionWorkspace {
  float scores[kSegmentQueries * kSegmentRows];
  RowSpan visible[kSegmentQueries];
  RowSpan visible_in_segment[kSegmentQueries];
  QueryBias biases[kSegmentQueries];
  SoftmaxPart parts[kSegmentQueries];
  SoftmaxPart totals[kSegmentQueries];
  // Followed by the sums of the totals, the sums of one segment, the scaled queries and a decoded page.
};

class AttentionStage final : public Stage {
 public:
  AttentionStage(const AttentionOperands& operands, StageContext& context)
      : operands_(operands),
        state_(context.program.state.rows[operands.op.state]),
        retention_(context.program.state.groups[state_.group].retention),
        sharing_(operands.op.heads / state_.heads),
        padded_size_(round_up(state_.value_size, kValuePadding)) {
    const size_t decode_parts =
        size_t{1} * operands.op.heads * divide_up(context.capacity.context, kSegmentRows);
    max_parts_ = context.threads > 1 ? 2 * decode_parts : 0;
    blocks_ = context.add_buffer(sizeof(QueryBlock) * context.capacity.tokens *
                                 divide_up(sharing_, kSegmentQueries));
    parts_ = context.add_buffer(sizeof(SoftmaxPart) * max_parts_);
    part_sums_ = context.add_buffer(sizeof(float) * padded_size_ * max_parts_);
    const size_t decoded_floats =
        kPageRows * round_up(std::max(state_.key_size, state_.value_size), kCacheBlock);
    context.need_workspace(
        sizeof(AttentionWorkspace) +
        sizeof(float) * (kSegmentQueries * (size_t{2} * padded_size_ + state_.key_size) + decoded_floats));
    context.use(operands.queries.buffer);
    context.use(operands.out.buffer);
  }

  void run(const Frame& frame) const override {
    const std::span<QueryBlock> blocks = find_blocks(frame);
    const auto count = static_cast<int>(blocks.size());
    int64_t parts = 0;
    int segments = 0;
    for (QueryBlock& block : blocks) {
      block.first_part =
          static_cast<int>(std::exchange(parts, parts + int64_t{block.count} * block.segments));
      block.first_task = std::exchange(segments, segments + block.segments);
    }
    const bool split = count * state_.heads < kTasksPerThread * frame.threads.size() && segments > count &&
                       static_cast<size_t>(parts) * state_.heads <= max_parts_;
    if (split) {
      frame.threads.for_each(state_.heads * segments, [&](int task, int thread) {
        const auto is_earlier = [&](const QueryBlock& block) { return block.first_task <= task % segments; };
        const QueryBlock& block = *(std::partition_point(blocks.begin(), blocks.end(), is_earlier) - 1);
        Task(*this, frame, block, task / segments, thread).leave_part(task % segments - block.first_task);
      });
    }
    frame.threads.for_each(state_.heads * count, [&](int task, int thread) {
      Task(*this, frame, blocks[task % count], task / count, thread).finish(split);
    });
  }

 private:
  // One block's work on one stored head.
  class Task {
   public:
    Task(const AttentionStage& stage, const Frame& frame, const QueryBlock& block, int head, int thread)
        : stage_(stage),
          frame_(frame),
          block_(block),
          head_(head),
          size_(stage.padded_size_),
          workspace_(*reinterpret_cast<AttentionWorkspace*>(frame.workspace(thread))),
          total_sums_(reinterpret_cast<float*>(&workspace_ + 1)),
          segment_sums_(total_sums_ + kSegmentQueries * size_),
          queries_(segment_sums_ + kSegmentQueries * size_) {}

    void leave_part(int segment) const {
      gather_queries();
      attend(segment, left_parts(segment), left_sums(segment));
    }

    void finish(bool parts_are_left) const {
      if (!parts_are_left) gather_queries();
      std::fill_n(workspace_.totals, block_.count, SoftmaxPart{});
      for (int segment = 0; segment < block_.segments; ++segment) {
        SoftmaxPart* parts = parts_are_left ? left_parts(segment) : workspace_.parts;
        float* sums = parts_are_left ? left_sums(segment) : segment_sums_;
        if (!parts_are_left) attend(segment, parts, sums);
        for (int q = 0; q < block_.count; ++q) {
          frame_.kernels.merge(workspace_.totals[q], total_sums_ + q * size_, parts[q], sums + q * size_,
                               stage_.padded_size_);
        }
      }
      const int size = stage_.state_.value_size;
      const float* sinks = frame_.weights.vector(stage_.operands_.op.sinks);
      for (int q = 0; q < block_.count; ++q) {
        float* out = head_in(stage_.operands_.out, q, size);
        if (workspace_.totals[q].sum == 0) {
          std::fill_n(out, size, 0.0F);
        } else {
          const auto [top, sum] = workspace_.totals[q];
          const float sunk = sinks == nullptr ? 0 : std::exp(sinks[head_of(q)] - top);
          frame_.kernels.scale(total_sums_ + q * size_, 1 / (sum + sunk), out, size);
        }
      }
    }

   private:
    ptrdiff_t part_index(int segment) const {
      return ptrdiff_t{block_.first_part} * stage_.state_.heads +
             (ptrdiff_t{head_} * block_.segments + segment) * block_.count;
    }
    SoftmaxPart* left_parts(int segment) const {
      return frame_.buffer<SoftmaxPart>(stage_.parts_) + part_index(segment);
    }
    float* left_sums(int segment) const {
      return frame_.buffer<float>(stage_.part_sums_) + part_index(segment) * size_;
    }

    int row_of(int q) const { return (block_.first + q) / stage_.sharing_; }
    int head_of(int q) const { return head_ * stage_.sharing_ + (block_.first + q) % stage_.sharing_; }

    float* head_in(const Rows& rows, int q, ptrdiff_t head_size) const {
      return rows.at(frame_, row_of(q)) + head_of(q) * head_size;
    }

    const QueryBias* find_biases(int start) const {
      const WeightId table = stage_.operands_.op.bias.table;
      if (table == kAbsent) return nullptr;
      const Range& range = *block_.range;
      for (int q = 0; q < block_.count; ++q) {
        const int index =
            range.cache_index + frame_.step.token_of(stage_.operands_.rows, row_of(q)) - range.first;
        workspace_.biases[q] = {frame_.weights.bias_by_distance(table, head_of(q)), index - start};
      }
      return workspace_.biases;
    }

    void gather_queries() const {
      const int size = stage_.state_.key_size;
      for (int q = 0; q < block_.count; ++q) {
        workspace_.visible[q] = stage_.visible_rows(frame_, *block_.range, block_.first + q);
        frame_.kernels.scale(head_in(stage_.operands_.queries, q, size), stage_.operands_.op.scale,
                             queries_ + ptrdiff_t{q} * size, size);
      }
    }

    void attend(int segment, SoftmaxPart* parts, float* sums) const {
      const int start = (block_.first_segment + segment) * kSegmentRows;
      for (int q = 0; q < block_.count; ++q) {
        const RowSpan rows = workspace_.visible[q];
        workspace_.visible_in_segment[q] = {std::clamp(rows.begin - start, 0, kSegmentRows),
                                            std::clamp(rows.end - start, 0, kSegmentRows)};
      }
      const PageStore& pages = frame_.pages;
      const StateId state = stage_.operands_.op.state;
      const std::vector<PageId>& table = block_.range->pages[stage_.state_.group];
      const int first_page = workspace_.visible[0].begin / kPageRows;
      const int last_page = (workspace_.visible[block_.count - 1].end - 1) / kPageRows;
      const int page_after = start / kPageRows + kSegmentPages;
      SegmentProduct product{.key_type = pages.key_type(),
                             .value_type = pages.value_type(),
                             .key_size = stage_.state_.key_size,
                             .value_size = stage_.padded_size_,
                             .queries = block_.count,
                             .query = queries_,
                             .visible = workspace_.visible_in_segment,
                             .softcap = stage_.operands_.op.softcap,
                             .biases = find_biases(start),
                             .max_distance = stage_.operands_.op.bias.max_distance,
                             .decoded = queries_ + kSegmentQueries * stage_.state_.key_size,
                             .scores = workspace_.scores,
                             .parts = parts,
                             .out = sums};
      for (int page = std::max(first_page, start / kPageRows); page <= last_page && page < page_after;
           ++page) {
        product.keys[page % kSegmentPages] = pages.keys(state, table[page], head_);
        product.values[page % kSegmentPages] = pages.values(state, table[page], head_);
      }
      product.next_keys = page_after <= last_page
                              ? pages.keys(state, table[page_after], head_)
                              : pages.keys(state, table[first_page], (head_ + 1) % stage_.state_.heads);
      frame_.kernels.attend(product);
    }

    const AttentionStage& stage_;
    const Frame& frame_;
    const QueryBlock& block_;
    int head_;
    ptrdiff_t size_;
    AttentionWorkspace& workspace_;
    float* total_sums_;
    float* segment_sums_;
    float* queries_;
  };

  RowSpan visible_rows(const Frame& frame, const Range& range, int query) const {
    return range.visible_rows(frame.step.token_of(operands_.rows, query / sharing_), retention_);
  }

  std::span<QueryBlock> find_blocks(const Frame& frame) const {
    auto* blocks = frame.buffer<QueryBlock>(blocks_);
    size_t count = 0;
    const int rows = frame.step.row_count(operands_.rows);
    int row = 0;
    for (const Range& range : frame.step.ranges) {
      const int first_query = row * sharing_;
      while (row < rows && frame.step.token_of(operands_.rows, row) < range.first + range.count) ++row;
      for (int first = first_query; first < row * sharing_; first += kSegmentQueries) {
        const int queries = std::min(kSegmentQueries, row * sharing_ - first);
        const int first_segment = visible_rows(frame, range, first).begin / kSegmentRows;
        const int end_segment = divide_up(visible_rows(frame, range, first + queries - 1).end, kSegmentRows);
        blocks[count++] = {&range, first, queries, first_segment, end_segment - first_segment};
      }
    }
    return {blocks, count};
  }

  AttentionOperands operands_;
  RowState state_;
  Retention retention_;
  int sharing_;  // query heads for each stored head
  int padded_size_;
  size_t max_parts_;
  BufferId blocks_;
  BufferId parts_;
  BufferId part_sums_;
};

}  // namespace

std::unique_ptr<Stage> make_attention_stage(const AttentionOperands& operands, StageContext& context) {
  return std::make_unique<AttentionStage>(operands, context);
}

}  // namespace suri::cpu
