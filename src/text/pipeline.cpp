#include "text/pipeline.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"
#include "text/time_budget.h"

namespace suri {
namespace {

// Merging a word takes 36 bytes of memory for each of its own.
constexpr size_t kMaxWordBytes = size_t{32} << 20;

constexpr std::string_view kEndOfTurnSpellings[] = {"<|im_end|>",
                                                    "<|eot_id|>",
                                                    "<|eom_id|>",
                                                    "<|end|>",
                                                    "<|endoftext|>",
                                                    "<|end_of_text|>",
                                                    "<|return|>",
                                                    "<|call|>",
                                                    "<|calls|>",
                                                    "<|flush|>",
                                                    "<end_of_turn>",
                                                    "<turn|>",
                                                    "<|tool_response>",
                                                    "<end_of_utterance>",
                                                    "<｜end▁of▁sentence｜>",
                                                    "<|eot|>",
                                                    "<|eom|>",
                                                    "[|endofturn|]",
                                                    "<|assistant_end|>",
                                                    "<|endofresponse|>",
                                                    "<|end_of_sentence|>",
                                                    "<seed:eos>",
                                                    "<|role_end|>",
                                                    "<|plamo:op|>"};

// Some vocabularies have these as plain text: Gemma's </s> closes an HTML tag.
constexpr std::string_view kAmbiguousEndSpellings[] = {"</s>",   "<eos>", "<EOT>", "_<EOT>",
                                                       "▁<EOT>", "[EOT]", "[EOS]"};

// Remembers where in the output a short word's tokens are, since most words of a text come again.
class WordCache {
 public:
  WordCache(const WordModel& model, size_t text_size, std::vector<Token>& tokens)
      : model_(model),
        tokens_(tokens),
        slots_(std::bit_ceil(std::clamp<size_t>(text_size / 8, 2, kMaxSlots))) {}

  void encode(std::string_view word) {
    if (word.size() >= sizeof(Key)) {
      if (word.size() > kMaxWordBytes)
        throw LimitError("a word is longer than the limit of {} MiB", kMaxWordBytes >> 20);
      model_(word, tokens_);
      return;
    }
    Key key = {0, uint64_t{word.size()} << 56};
    for (size_t i = 0; i < word.size(); ++i)
      key[i / 8] |= uint64_t{static_cast<uint8_t>(word[i])} << (i % 8 * 8);
    const uint64_t hash = (key[0] ^ key[1] * 0xC2B2AE3D27D4EB4F) * 0x9E3779B97F4A7C15;
    Slot& slot = slots_[hash >> (64 - std::countr_zero(slots_.size()))];
    if (slot.key[0] == key[0] && slot.key[1] == key[1]) {
      for (size_t i = slot.begin; i < slot.end; ++i) tokens_.push_back(tokens_[i]);
      return;
    }
    const size_t begin = tokens_.size();
    model_(word, tokens_);
    slot = {key, begin, tokens_.size()};
  }

 private:
  static constexpr size_t kMaxSlots = size_t{1} << 15;

  using Key = std::array<uint64_t, 2>;  // up to 15 bytes, and their count
  struct Slot {
    Key key{};
    size_t begin = 0;
    size_t end = 0;
  };

  const WordModel& model_;
  std::vector<Token>& tokens_;
  std::vector<Slot> slots_;
};

// The parts of `ranges` inside `window`, counted from its start.
std::vector<ByteRange> clip_ranges(std::span<const ByteRange> ranges, ByteRange window) {
  std::vector<ByteRange> clipped;
  auto range =
      std::partition_point(ranges.begin(), ranges.end(), [&](ByteRange r) { return r.end <= window.begin; });
  for (; range != ranges.end() && range->begin < window.end; ++range) {
    const size_t begin = std::max(range->begin, window.begin) - window.begin;
    const size_t end = std::min(range->end, window.end) - window.begin;
    if (begin < end) clipped.push_back({begin, end});
  }
  return clipped;
}

// Appends the added tokens in `text`, and calls `visit(part, range)` for the parts between them.
template <class Visit>
void split_at_added(const AddedTokenFinder& finder, std::string_view text, std::span<const ByteRange> literal,
                    std::vector<Token>& tokens, Visit visit) {
  size_t begin = 0;
  const auto visit_until = [&](size_t end) {
    if (begin < end) visit(text.substr(begin, end - begin), ByteRange{begin, end});
  };
  for (const AddedTokenFinder::Match& match : finder.find(text, literal)) {
    visit_until(match.range.begin);
    tokens.push_back(match.token);
    begin = match.range.end;
  }
  visit_until(text.size());
}

}  // namespace

void Pipeline::set_added_tokens(std::vector<AddedToken> tokens) {
  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  size_t bytes = 0;
  for (const AddedToken& added : tokens) bytes += added.spelling.size();
  const TimeBudget budget(bytes);
  for (AddedToken& added : tokens) {
    added.is_control = vocabulary.is_control(added.token);
    if (added.normalized) added.spelling = normalizer.apply(added.spelling);
    (added.normalized ? normalized : raw).push_back(std::move(added));
  }
  raw_tokens = AddedTokenFinder(std::move(raw));
  normalized_tokens = AddedTokenFinder(std::move(normalized));
}

void Pipeline::add_usual_stops(bool include_normal) {
  const auto has = [&](std::string_view spelling) { return vocabulary.find(spelling) != kNoToken; };
  // In these formats a reply is several messages, each closed by <|end|>.
  const bool end_continues = (has("<|return|>") && has("<|call|>")) || (has("<|calls|>") && has("<|flush|>"));
  for (const std::string_view spelling : kEndOfTurnSpellings) {
    const Token token = vocabulary.find(spelling);
    if (token == kNoToken || (!include_normal && vocabulary.type(token) == TokenType::kNormal)) continue;
    vocabulary.set_type(token, TokenType::kControl);
    if (!(end_continues && spelling == "<|end|>")) stops.push_back(token);
  }
  for (const std::string_view spelling : kAmbiguousEndSpellings) {
    const Token token = vocabulary.find(spelling);
    if (token != kNoToken && vocabulary.type(token) == TokenType::kControl) stops.push_back(token);
  }
  // A reply of GLM's has no end of its own: it runs until the next speaker's name.
  if (has("<|observation|>") && has("<|user|>"))
    stops.insert(stops.end(), {vocabulary.find("<|observation|>"), vocabulary.find("<|user|>")});
  if (eos) stops.push_back(*eos);
}

void Pipeline::encode(std::string_view text, const EncodeOptions& options, std::vector<Token>& tokens) const {
  const TimeBudget budget(text.size());
  WordCache cache(model, text.size(), tokens);
  std::vector<WordSink> sinks(pre_tokenizer.size() + 1);
  sinks.back() = [&](Word word) { cache.encode(word.text); };
  for (size_t i = 0; i < pre_tokenizer.size(); ++i) {
    sinks[i] = [step = &pre_tokenizer[i], next = &sinks[i + 1]](Word word) { (*step)(word, *next); };
  }

  const ByteRange whole{0, text.size()};
  const std::vector<ByteRange> literal =
      clip_ranges(options.parse_special ? options.literal : std::span(&whole, 1), whole);
  split_at_added(raw_tokens, text, literal, tokens, [&](std::string_view part, ByteRange range) {
    std::vector<ByteRange> inner;
    if (normalized_tokens.has_control()) inner = clip_ranges(literal, range);
    std::string normalized;
    if (!normalizer.empty()) part = normalized = normalizer.apply(part, &inner);
    split_at_added(normalized_tokens, part, inner, tokens, [&](std::string_view rest, ByteRange place) {
      sinks[0]({rest, options.starts_text && range.begin == 0 && place.begin == 0});
    });
  });
}

}  // namespace suri
