#include "fuzz/exercises.h"

#include <cmath>

#include "base/utf8.h"
#include "engine/engine.h"
#include "engine/landmarks.h"
#include "fuzz/target.h"
#include "support/files.h"
#include "text/detokenizer.h"
#include "tools/convert.h"
#include "vision/vision.h"

namespace suri::fuzz {
namespace {

const ContextOptions kSmallContext = {.size = 128, .step_tokens = 16, .threads = 1};

std::vector<Token> few_tokens(const Model& model) {
  std::vector<Token> tokens = {1, 5, 2, 7, 3};
  for (Token& token : tokens) token %= model.vocabulary;
  return tokens;
}

// The last row of output, after the tokens were read in pieces of this size.
std::vector<float> last_output(Context& context, size_t piece_size, const AdapterMix* adapters = nullptr) {
  const Model& model = context.model();
  const std::vector<Token> tokens = few_tokens(model);
  const PassId pass = model.generates() ? PassId::kLogits : PassId::kHidden;
  if (context.reads_whole(pass)) piece_size = tokens.size();
  Sequence sequence = context.new_sequence();
  if (model.decoder_start)
    context.decode({.sequence = &sequence, .tokens = tokens, .adapters = adapters}, PassId::kSource, {});
  std::vector<float> row(context.output_width(pass));
  for (size_t done = 0; done < tokens.size(); done += piece_size) {
    const auto piece = std::span(tokens).subspan(done, std::min(piece_size, tokens.size() - done));
    context.decode({.sequence = &sequence, .tokens = piece, .outputs = last_of(piece), .adapters = adapters},
                   pass, row);
  }
  return row;
}

// No sanitizer sees one buffer run into the next within the scratch block, but this mostly does.
void require_same_bits(Context& context, const AdapterMix* adapters = nullptr) {
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  require(std::ranges::equal(last_output(context, 5, adapters), last_output(context, 2, adapters), same),
          "the output depends on the batch");
}

void serve_model(const Checkpoint& checkpoint, const Model& model) {
  const Tokenizer tokenizer(checkpoint);
  Engine engine(model, tokenizer, kSmallContext);
  if (model.generates()) {
    engine.generate({.prompt = few_tokens(model), .max_tokens = 3}).collect();
  } else {
    const bool scores = model.program.passes.contains(PassId::kScore);
    engine.embed({.inputs = {{few_tokens(model)}}, .score = scores}).collect();
  }
}

const Model& fixture_model(const std::string& fixture) {
  static std::map<std::string, Model> models;
  if (!models.contains(fixture))
    models.emplace(fixture, build_model(open_checkpoint(testing::fixture(fixture))));
  return models.at(fixture);
}

}  // namespace

void exercise_model(const Checkpoint& checkpoint, uint64_t choice) {
  const Model model = build_model(checkpoint, {.drafts = true});
  ContextOptions options = kSmallContext;
  switch (choice % 8) {
    case 0:
    case 1:
      return serve_model(checkpoint, model);
    case 2:
      if (checkpoint.format == CheckpointFormat::kHuggingFace) convert_folder(checkpoint, {});
      options.key_type = options.value_type = TensorType::kQ8_0;
      break;
    case 3:
    case 4:
      options.backend = "reference";  // whose buffers are apart, so that AddressSanitizer guards each
      break;
    default:
      break;
  }
  Context context(model, options);
  require_same_bits(context);
}

void exercise_tokenizer(const Tokenizer& tokenizer, std::string_view text) {
  const std::string whole = std::string(text) + "<s> The tide's at 12345,  é海🦆\t\r\n<unk>\xFF </s>";
  std::vector<Token> tokens = tokenizer.encode(whole);
  std::vector<int> segments;
  const std::vector<Token> pair = tokenizer.encode_pair(text, "at sea", &segments);
  require(pair.size() == segments.size(), "a token has no segment");
  tokens.insert(tokens.end(), pair.begin(), pair.end());
  for (const Token token : tokens) require(token >= 0 && token < tokenizer.size(), "a token is unknown");
  for (Token token = 0; token < std::min(tokenizer.size(), 512); ++token) tokens.push_back(token);
  const std::string decoded = detokenize(tokenizer, tokens, {.show_control = true});
  require(find_invalid_utf8(decoded) == decoded.npos, "a decoded text is not UTF-8");
}

void exercise_projector(const Checkpoint& checkpoint, const std::string& fixture) {
  const auto vision = build_vision(checkpoint, fixture_model(fixture));
  if (vision->capacity().tokens > 8192) return;  // within the limits, but slow
  const Image picture = {9, 20, std::vector<uint8_t>(size_t{9} * 20 * 3, 99)};
  for (const ImagePiece& piece : vision->lay_out(picture)) {
    if (!piece.tile || piece.tile->pixels.rgb.size() > 50'000) continue;
    const auto backend = make_backend(kSmallContext);
    const auto executor = backend->load(vision->program(), vision->capacity(), {});
    std::vector<float> rows(static_cast<size_t>(piece.tile->tokens) * vision->width());
    return vision->encode(*executor, *piece.tile, rows);
  }
}

void exercise_adapter(const std::string& path, const std::string& fixture, bool is_control_vector) {
  Context context(fixture_model(fixture), kSmallContext);
  const AdapterMix mix({{is_control_vector ? load_control_vector(context, path) : load_lora(context, path)}});
  require_same_bits(context, &mix);
}

}  // namespace suri::fuzz
