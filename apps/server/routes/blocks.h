#pragma once

#include "protocol/fields.h"
#include "server/answer.h"

// Anthropic's messages and OpenAI's responses are lists of blocks, and stream one block at a time.
namespace suri::server {

struct Block {
  enum class Kind { kReasoning, kText, kCall };

  Kind kind;
  std::string text;  // of a call, its arguments
  std::string call_id;
  std::string name;
};

std::vector<Block> blocks_of(const ReplyParts& reply);

class BlockPresenter : public Presenter {
 public:
  void add(const Result& piece, Events& events) override;

 protected:
  // Each is about the last of `blocks_`, which opens with no text.
  virtual void open_block(Events& events) = 0;
  virtual void extend_block(const std::string& text, Events& events) = 0;
  virtual void close_block(bool is_cut, Events& events) = 0;

  std::vector<Block> blocks_;
};

// A string, or a list of parts of text, joined by line ends. Empty if the field is absent.
std::string read_text_parts(Fields& holder, std::string_view key);

// The same, but a list of parts in OpenAI's form if `read_picture` makes one of any part. It gives null for
// the rest.
Json read_content(Fields& holder, std::string_view key,
                  const std::function<Json(Fields& part)>& read_picture);

// For routes whose reply has no place for these.
void refuse_choices_and_logprobs(const Request& request);

}  // namespace suri::server
