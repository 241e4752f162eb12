// Describes a picture, with a LoRA if one is given. Usage: describe MODEL PROJECTOR PICTURE [LORA]
// For a Hugging Face folder, MODEL and PROJECTOR are the same.
#include <iomanip>
#include <iostream>
#include <sstream>
#include <suri/suri.hpp>

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::invalid_argument("usage: describe MODEL PROJECTOR PICTURE [LORA]");
  const suri::Engine engine(suri::Model(argv[1]),
                            {.context = 4096, .projector = argv[2], .any_image_file = true});
  if (argc == 5) engine.set_adapters({engine.load_adapter(argv[4]).scaled(1)});

  std::ostringstream request;
  request << R"({"max_tokens": 100, "messages": [{"role": "user", "content": [)"
          << R"({"type": "image_url", "image_url": {"url": )" << std::quoted(argv[3]) << "}},"
          << R"({"type": "text", "text": "Describe this picture."}]}]})";
  const suri::Stream stream = engine.generate(request.str());
  while (const auto piece = stream.next()) std::cout << piece->text() << std::flush;
  std::cout << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
