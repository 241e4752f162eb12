#pragma once

#include <map>
#include <vector>

#include "formats/tensor.h"
#include "graph/ops.h"

namespace suri {

enum class RowSet {
  kAll,      // a row for each token of the step
  kOutputs,  // a row for each token that needs output
};

// An op and its result, whose ValueId is the node's index.
struct Node {
  Op op;
  std::vector<ValueId> inputs;
  int width = 0;  // floats in a row of the result
  RowSet rows = RowSet::kAll;
  int ends_layer = kAbsent;  // the result is the stream after this layer, and takes its control vectors
};

// Nodes in the order in which they run.
struct Pass {
  std::vector<Node> nodes;
  ValueId output = kAbsent;

  int output_width() const { return output == kAbsent ? 0 : nodes[output].width; }
};

enum class PassId {
  kLogits,
  kHidden,   // the last hidden states; an encoder-decoder's are its encoder's
  kScore,    // a classifier's outputs, for the row that it pools
  kSource,   // no output: runs the encoder and writes the rows that the decoder attends to
  kDraft,    // the NextN layer's hidden state, then its logits, for the token after each one
  kHead,     // the logits of rows of kHidden; only beside kDraft
  kProject,  // a vision program's second half, for rows that the host has regrouped
};

// A model, recorded once. Its passes share the weights and the state.
struct Program {
  std::vector<Tensor> weights;  // by WeightId
  StateLayout state;
  std::map<PassId, Pass> passes;
};

}  // namespace suri
