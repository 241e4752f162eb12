#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "text/regex.h"

namespace suri {

// How many times larger than its input a normalised text may be. U+FDFA grows 11 times under NFKC.
inline constexpr size_t kMaxNormalizerGrowth = 64;

// One pass over a text, from left to right. It follows which bytes came from marked bytes.
class Rewriter {
 public:
  // `marks` is empty, or holds 0 or 1 for each byte of `text`.
  Rewriter(std::string_view text, std::string_view marks, size_t max_size)
      : rest_(text), rest_marks_(marks), tracks_(!marks.empty()), max_size_(max_size) {}

  std::string_view rest() const { return rest_; }

  // These consume `size` bytes of the rest. What a step leaves unconsumed is kept.
  void keep(size_t size);
  void replace(size_t size, std::string_view replacement);

 private:
  friend class Normalizer;

  std::string_view rest_;
  std::string_view rest_marks_;
  bool tracks_;
  size_t max_size_;
  std::string text_;
  std::string marks_;
};

class Normalizer {
 public:
  using Step = std::function<void(Rewriter&)>;

  void add(Step step) { steps_.push_back(std::move(step)); }
  bool empty() const { return steps_.empty(); }

  // Moves `ranges`, which are sorted and disjoint, along with the text in them.
  std::string apply(std::string_view text, std::vector<ByteRange>* ranges = nullptr) const;

 private:
  std::vector<Step> steps_;
};

// The steps. All but the two that clean pass invalid UTF-8 through.
namespace normalizers {

struct UnicodeForm {
  bool compose = false;
  bool compatibility = false;
};

Normalizer::Step unicode_form(UnicodeForm form);
Normalizer::Step lowercase();
Normalizer::Step strip_marks();
Normalizer::Step clean_for_translation();  // SentencePiece's "nmt" rules

Normalizer::Step prepend(std::string prefix);  // unless the text is empty
Normalizer::Step replace(std::string from, std::string to);
Normalizer::Step replace(Regex from, std::string to);
Normalizer::Step strip_whitespace(bool left, bool right);
Normalizer::Step squeeze_spaces();  // one between words and none at the ends, where a last U+2581 counts too

struct BertOptions {
  bool clean_controls = true;
  bool isolate_ideographs = true;
  bool strip_accents = true;
  bool lowercase = true;
};

void add_bert_steps(Normalizer& normalizer, BertOptions options);

}  // namespace normalizers
}  // namespace suri
