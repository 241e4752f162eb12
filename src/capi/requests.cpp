#include "capi/requests.h"

#include <nlohmann/json.hpp>

#include "base/range.h"
#include "chat/replies/tool_formats.h"
#include "protocol/limits.h"
#include "protocol/reply_fields.h"

namespace suri::capi {
namespace {

[[noreturn]] void refuse_field(const std::string& name) {
  throw ArgumentError("{} is not a field of this request", quote(name));
}

// The readers that the server shares take these too, and pass over whatever else is inside them.
void refuse_other_protocols(const Json& request) {
  for (const char* key : {"thinking", "reasoning", "text", "output_config", "output_format"}) {
    if (!request.value(key, Json()).is_null()) refuse_field(key);
  }
  const Json format = request.value("response_format", Json());
  if (!format.is_object()) return;
  for (const auto& [key, value] : format.items()) {
    constexpr std::string_view kKnown[] = {"type", "schema", "json_schema", "name", "description", "strict"};
    if (std::ranges::find(kKnown, key) == std::end(kKnown)) refuse_field("response_format." + key);
  }
}

struct ReadChat {
  PreparedChat prepared;
  std::string_view tool_format;
};

ReadChat read_chat(suri_model& model, Fields& body, ChatOptions usual) {
  usual.takes_prefill = !body.get("add_generation_prompt", false);
  Json chat = {{"messages", body.require("messages")}};
  read_tool_fields(body, chat);
  ChatOptions options = read_template_fields(body, Json::object(), usual, chat);
  options.now = body.optional<int64_t>("now");
  constexpr int64_t kYear10000 = 253402300800;
  check_range("now", options.now.value_or(0), -kYear10000, kYear10000);

  const auto source = body.optional<std::string>("chat_template");
  const std::shared_ptr<const ChatFormat> own = source ? model.format_for(*source) : nullptr;
  const ChatFormat* format = own ? own.get() : model.formats.find(!chat.value("tools", Json()).empty());
  if (format == nullptr) throw UnsupportedError("chats need a chat_template: {}", model.formats.refusal());
  return {format->prepare(chat, options), format->tool_format().name};
}

// All that does not depend on whether it has a prompt or messages.
ReplySettings read_settings(const suri_model& model, Fields& body, const DraftLimits& usual_drafts) {
  const Lexicon lexicon = model.lexicon();
  refuse_other_protocols(body.json());
  ReplySettings settings{.request = {.sampling = model.sampling}, .usual_drafts = usual_drafts};
  read_reply_settings(body, lexicon, settings);
  Request& request = settings.request;
  body.read({"context_shift"}, request.context_shift);
  body.read({"return_progress"}, request.reports_progress);
  body.read({"guidance_scale"}, request.guidance_scale);
  if (const Json* negative = body.find("negative_prompt"))
    request.negative_prompt = read_prompt(*negative, "negative_prompt", lexicon, {}).tokens;

  if (body.find("negative_prompt") != nullptr && body.find("guidance_scale") == nullptr)
    reject("negative_prompt", "it needs a guidance_scale");
  if ((body.find("prompt") == nullptr) == (body.find("messages") == nullptr))
    reject("prompt", "give either it or messages");
  return settings;
}

Request read_plain(const suri_model& model, Fields& body, ReplySettings settings, PictureReader& pictures) {
  const EncodeOptions options{body.get("add_special", true), body.get("parse_special", true)};
  Prompt prompt = read_prompt(body.require("prompt"), "prompt", model.lexicon().within(settings.chat.context),
                              options, Pictures::kTaken);
  std::ranges::move(read_picture_list(body, "images"), std::back_inserter(prompt.pictures));
  Request request = std::move(settings.request);
  if (prompt.pictures.empty()) {
    request.prompt = std::move(prompt.tokens);
  } else if (prompt.text && options.add_special && options.parse_special) {
    request = pictures.fill(*prompt.text, prompt.pictures, model.tokenizer, std::move(request));
  } else {
    reject("images", "they need a prompt that is one text, with add_special and parse_special");
  }
  request.starts_text = model.outline && model.outline->decoder_start;
  if (settings.chat.constraint)
    request.grammar = compile_constraint(*settings.chat.constraint, model.tokenizer);
  return request;
}

// Half of the context is left for the reply, as after a shift.
void truncate_prompt(Request& request, const Tokenizer& tokenizer, int max_length) {
  std::vector<Token>& prompt = request.prompt;
  const int asked = request.keep == -1 ? max_length : request.keep;
  const int keep = std::min(std::max(asked, prompt[0] == tokenizer.bos() ? 1 : 0), max_length / 2);
  prompt.erase(prompt.begin() + keep, prompt.end() - std::max((max_length - keep) / 2, 1));
  request.boundaries.clear();
  request.keep = keep;
}

}  // namespace

Json parse_argument(const char* text, const std::string& name) {
  try {
    Json value = parse_request_json(&required(text, name), name);
    if (!value.is_object()) reject_type(name, "an object", value);
    return value;
  } catch (const FormatError& error) {
    throw ArgumentError("{}", error.what());
  }
}

void refuse_unread(const Fields& body) {
  for (const std::string& key : body.unread(1)) {
    if (key == "audio") throw UnsupportedError("audio: it is not supported");
    refuse_field(key);
  }
}

Generation read_generation(suri_model& model, const Json& given, Reception& reception) {
  Fields body(given);
  PictureReader& pictures = reception.pictures;
  ReplySettings settings = read_settings(model, body, reception.usual_drafts);
  settings.request.adapters = reception.adapters.read_mix(body);
  const bool may_truncate = body.get("truncate_prompt", false);
  settings.chat = pictures.options_for(settings.chat, !may_truncate);
  Generation generation;
  if (body.find("prompt") != nullptr) {
    generation.request = read_plain(model, body, std::move(settings), pictures);
  } else {
    const ReadChat chat = read_chat(model, body, settings.chat);
    generation.request = pictures.fill(chat.prepared, model.tokenizer, std::move(settings.request));
  }
  const int max_length = pictures.max_length();
  generation.is_truncated =
      may_truncate && generation.request.tiles.empty() && std::ssize(generation.request.prompt) >= max_length;
  if (generation.is_truncated) truncate_prompt(generation.request, model.tokenizer, max_length);
  refuse_unread(body);
  return generation;
}

Json describe_prompt(const Request& request, const PictureReader& pictures) {
  Json images = Json::array();
  for (const SeenPicture& picture : pictures.seen()) {
    images.push_back({{"hash", fmt::format("{:016x}", picture.hash)},
                      {"width", picture.width},
                      {"height", picture.height}});
  }
  Json tiles = Json::array();
  for (const PlacedTile& tile : request.tiles)
    tiles.push_back({{"first", tile.first}, {"tokens", tile.end() - tile.first}});
  return {{"tokens", request.prompt}, {"images", std::move(images)}, {"tiles", std::move(tiles)}};
}

EmbeddingRequest read_embedding(const suri_model& model, const Json& given, const AdapterShelf& adapters,
                                int context) {
  Fields body(given);
  EmbeddingRequest request{.adapters = adapters.read_mix(body)};
  if (const auto name = body.optional<std::string>("pooling"))
    request.pooling = pooling_named(*name, "pooling");
  const bool is_pooled = (request.pooling ? request.pooling : model.outline->pooling) != Pooling::kNone;
  request.norm = body.within("embd_normalize", -1, 64).value_or(is_pooled ? 2 : -1);
  request.dimensions = body.within("dimensions", 1, INT_MAX).value_or(0);
  const EncodeOptions options{body.get("add_special", true), body.get("parse_special", false)};
  const Lexicon lexicon = model.lexicon().within(context);
  for (Prompt& input : read_prompts(body.require("input"), "input", lexicon, options))
    request.inputs.push_back({std::move(input.tokens)});
  refuse_unread(body);
  return request;
}

EmbeddingRequest read_ranking(const RerankPrompt& prompt, const Json& given, const AdapterShelf& adapters,
                              int context) {
  Fields body(given);
  const auto query = body.get<std::string>("query");
  body.limit_items("documents", kMaxResults);
  const auto documents = body.get<std::vector<std::string>>("documents");
  EmbeddingRequest request{.adapters = adapters.read_mix(body), .score = true};
  refuse_unread(body);
  request.inputs = prompt.encode_all(query, documents, context, "documents");
  return request;
}

}  // namespace suri::capi

suri_status suri_format_chat(suri_model* model, const char* request, suri_buffer** out) {
  using namespace suri;
  return capi::produce(out, [&] {
    const Tokenizer& tokenizer = capi::required(model, "model").tokenizer;
    const Json given = capi::parse_argument(request, "request");
    Fields body(given);
    body.require("messages");
    for (const char* key : {"truncate_prompt", "lora", "control_vectors"}) body.find(key);  // for an engine
    ReplySettings settings = capi::read_settings(*model, body, {});
    settings.chat.image_placeholder = kMediaMarker;
    const capi::ReadChat chat = capi::read_chat(*model, body, settings.chat);
    capi::refuse_unread(body);
    const PreparedChat& read = chat.prepared;
    Json images = Json::array();
    for (const ChatImage& image : read.images) images.push_back(image.url);
    Json preserved = Json::array();
    for (const Token token : read.syntax->spelled) preserved.push_back(tokenizer.piece(token));
    return capi::json_buffer({{"prompt", without_added_bos(marked_text(read), tokenizer)},
                              {"tokens", images.empty() ? Json(encode_chat(read.prompt, tokenizer)) : Json()},
                              {"images", images},
                              {"constrained", read.grammar != nullptr},
                              {"tool_format", read.syntax->format ? Json(chat.tool_format) : Json()},
                              {"preserved_tokens", std::move(preserved)}});
  });
}
