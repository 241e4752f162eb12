// Compares texts by their embeddings. Usage: embed MODEL
#include <iostream>
#include <numeric>
#include <suri/suri.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: embed MODEL");
  const suri::Engine engine(suri::Model(argv[1]), {.context = 512});
  const suri::Stream stream =
      engine.embed(R"({"input": ["A cat naps.", "A kitten sleeps.", "Prices rose."]})");

  // The vectors have the length 1, so their product is the cosine.
  const std::vector<float> first = stream.result(0).embedding();
  for (size_t index = 1; index < stream.result_count(); ++index) {
    const std::vector<float> other = stream.result(index).embedding();
    std::cout << "text 0 and text " << index << ": "
              << std::inner_product(first.begin(), first.end(), other.begin(), 0.0) << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
