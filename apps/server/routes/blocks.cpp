#include "server/routes/blocks.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/routes/wording.h"

namespace suri::server {

std::vector<Block> blocks_of(const ReplyParts& reply) {
  std::vector<Block> blocks;
  if (!reply.reasoning.empty()) blocks.push_back({Block::Kind::kReasoning, reply.reasoning});
  if (!reply.text.empty()) blocks.push_back({Block::Kind::kText, reply.text});
  for (const ToolCall& call : reply.calls) {
    // The rest of a call that began in an earlier piece comes before all else.
    blocks.insert(call.id.empty() ? blocks.begin() : blocks.end(),
                  {Block::Kind::kCall, call.arguments, call.id, call.name});
  }
  return blocks;
}

void BlockPresenter::add(const Result& piece, Events& events) {
  for (Block& block : blocks_of(piece)) {
    const std::string text = std::exchange(block.text, {});
    if (blocks_.empty() || block.kind != blocks_.back().kind || !block.call_id.empty()) {
      if (!blocks_.empty()) close_block(false, events);
      blocks_.push_back(std::move(block));
      open_block(events);
    }
    blocks_.back().text += text;
    if (!text.empty()) extend_block(text, events);
  }
  if (piece.finish && !blocks_.empty()) close_block(is_cut_short(*piece.finish), events);
}

std::string read_text_parts(Fields& holder, std::string_view key) {
  return read_content(holder, key, [](Fields& /*part*/) { return Json(); }).get<std::string>();
}

Json read_content(Fields& holder, std::string_view key, const std::function<Json(Fields&)>& read_picture) {
  if (const Json* given = holder.find(key); given == nullptr || !given->is_array())
    return holder.get<std::string>(key, "");
  std::string text;
  Json parts = Json::array();
  const auto end_text = [&] {
    if (!text.empty()) parts.push_back({{"type", "text"}, {"text", std::exchange(text, {})}});
  };
  for (Fields& part : holder.objects(key)) {
    if (Json picture = read_picture(part); !picture.is_null()) {
      end_text();
      parts.push_back(std::move(picture));
      continue;
    }
    const auto type = part.get<std::string>("type");
    if (!type.ends_with("text") && type != "refusal")
      throw UnsupportedError("{}: a part of the type {} is not understood here", part.name("type"),
                             quote(type));
    text += (text.empty() ? "" : "\n") + part.get<std::string>(type == "refusal" ? "refusal" : "text");
  }
  if (parts.empty()) return text;
  end_text();
  return parts;
}

void refuse_choices_and_logprobs(const Request& request) {
  if (request.completions > 1) reject("n", "this route gives one reply");
  if (request.logprobs) reject("n_probs", "this route has no place for them");
}

}  // namespace suri::server
