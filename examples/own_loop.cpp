// Continues a text within a pattern, with a decoding loop of its own. Usage: own_loop MODEL
#include <iostream>
#include <suri/suri.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: own_loop MODEL");
  const suri::Model model(argv[1]);
  const suri::Context context(model, {.context = 512});
  const suri::Sampler sampler(model, R"({"temperature": 0})");
  const suri::Grammar grammar(model, R"({"regex": " [A-Z][a-z]{2,12}\\."})");

  const suri::Sequence sequence = context.new_sequence();
  for (std::vector<suri::Token> unread = model.tokenize("The capital of France is");;) {
    std::vector<float> logits = context.decode(sequence.input(unread));
    grammar.mask(logits);
    const suri::Token token =
        sampler.pick(logits, sequence.tokens(), static_cast<int32_t>(sequence.length()));
    if (model.describe(token).ends_generation) break;
    grammar.accept(token);
    unread = {token};
  }
  std::cout << model.detokenize(sequence.tokens()) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
