#pragma once

#include "graph/ops.h"
#include "models/export/exporter.h"

// Steps of an export that several architectures share.
namespace suri {

// For each layer, of its tensor `name`; 0 where there is none.
std::vector<int64_t> row_lengths(const Exporter& gguf, std::string_view name);

int64_t leading_dense_layers(const Exporter& gguf);

// Row i is the input's row `source_row(i)`. A vector counts as rows of one value.
Tensor reorder_rows(const Tensor& tensor, std::function<int64_t(int64_t)> source_row);

// Of each group of `stride` rows, the `size` from `first`: [columns, size, groups].
Tensor part_of_each_group(const Tensor& tensor, int64_t stride, int64_t first, int64_t size);

void split_fused_experts(Exporter& gguf);

// Where llama.cpp does not fall back on the embedding.
void export_own_output(Exporter& gguf);

// llama.cpp knows a hybrid's recurrent layers by their 0 heads.
void export_heads_by_layer(Exporter& gguf);

// Turns a flag for each layer into n, for "all but every n-th", if they follow that rule. False if not.
bool export_period(Exporter& gguf, std::string_view key, int64_t usual);

// For those whose windows llama.cpp follows, as long as every n-th layer is a full one.
void export_windows(Exporter& gguf, int64_t usual_period);

// Layers from `first` on have experts at even steps.
void export_expert_step(Exporter& gguf, int64_t first);

void assume_activation(Exporter& gguf, Activation function);

// llama.cpp takes `epsilon` for the key, which matters only if either is above the usual ones.
void assume_epsilon(Exporter& gguf, std::string_view key, double epsilon);

// A Mamba layer of twice the width, without biases on its projections.
void assume_usual_mixer(Exporter& gguf);

// Experts in every layer, with weights that add up to 1.
void assume_plain_experts(Exporter& gguf);

// The ranks and head sizes. Returns a value head's.
int64_t export_latent_sizes(Exporter& gguf);

}  // namespace suri
