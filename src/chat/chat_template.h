#pragma once

#include <memory>
#include <optional>

#include <string>
#include <vector>

#include "base/json.h"
#include "base/types.h"

namespace suri {

class Checkpoint;
class Tokenizer;

// A run of the prompt that was copied from one message.
struct MessageSpan {
  ByteRange bytes;
  int message = 0;  // index into the messages; -1 for other text from users, such as tools
};

struct RenderedChat {
  std::string text;
  std::vector<MessageSpan> spans;  // sorted and disjoint
};

// A parsed Jinja template. Immutable, and safe to share between threads.
class ChatTemplate {
 public:
  // `name` is the file or the key that messages name.
  ChatTemplate(std::string_view source, std::string name);

  // Renders with exactly these variables, which form a JSON object.
  RenderedChat render(const Json& variables, int64_t most_steps = INT64_MAX) const;

  std::string_view source() const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

// A template that a user keeps in a text file. Throws if the file is empty.
ChatTemplate read_chat_template(const std::string& path);

// The model's own template: GGUF's key, or a folder's chat_template.jinja or tokenizer_config.json.
// Some models have a second one for requests with tools.
std::optional<ChatTemplate> load_chat_template(const Checkpoint& checkpoint, bool for_tools = false);

// A built-in template, such as "chatml", or a text of Jinja. `origin` is the flag or the key that messages
// name.
ChatTemplate chat_template_from(std::string_view name_or_source, const std::string& origin);
bool is_template_name(std::string_view text);

// Gives an object of variables the tokenizer's `bos_token` and `eos_token`, unless it has its own.
void add_token_variables(Json& variables, const Tokenizer& tokenizer);

// The prompt's tokens. Control tokens typed inside messages stay text, and BOS is never doubled.
std::vector<Token> encode_chat(const RenderedChat& chat, const Tokenizer& tokenizer);

// The same for a part of a prompt that follows a control token or a picture.
std::vector<Token> encode_chat_sequel(const RenderedChat& chat, const Tokenizer& tokenizer);

// These bytes of the text, with their spans.
RenderedChat slice_of(const RenderedChat& chat, ByteRange bytes);

// The prompt without a BOS at its start that encoding it as plain text would add again.
std::string_view without_added_bos(std::string_view prompt, const Tokenizer& tokenizer);

}  // namespace suri
