#include "models/export/gemma.h"

#include <cmath>

#include "formats/tensor_views.h"
#include "models/export/steps.h"

namespace suri {

void export_gemma(Exporter& gguf, int64_t usual_period) {
  assume_activation(gguf, Activation::kGeluTanh);
  export_windows(gguf, usual_period);
}

void assume_score_scale(Exporter& gguf, int layers_of_27b) {
  const double size = gguf.layers() == layers_of_27b
                          ? gguf.number("embedding_length") / gguf.number("attention.head_count")
                          : gguf.number("attention.key_length");
  gguf.assumes("attention.scale", 1 / std::sqrt(size));
}

// llama.cpp wants a row for every token. The first row serves those that have none.
void export_layer_inputs(Exporter& gguf) {
  const int64_t tokens = gguf.tensor("token_embd.weight")->rows();
  gguf.change("per_layer_token_embd.weight", [&](const Tensor& table) {
    const int64_t rows = table.rows();
    return rows == tokens ? table
                          : select_rows(table, tokens, [rows](int64_t row) { return row < rows ? row : 0; });
  });
}

}  // namespace suri
