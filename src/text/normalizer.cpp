#include "text/normalizer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "text/time_budget.h"
#include "text/unicode.h"

namespace suri {

void Rewriter::keep(size_t size) {
  text_ += rest_.substr(0, size);
  rest_.remove_prefix(size);
  if (!tracks_) return;
  marks_ += rest_marks_.substr(0, size);
  rest_marks_.remove_prefix(size);
}

void Rewriter::replace(size_t size, std::string_view replacement) {
  if (text_.size() + replacement.size() > max_size_) {
    throw LimitError("the tokenizer's normalizer makes the text over {} times longer", kMaxNormalizerGrowth);
  }
  text_ += replacement;
  rest_.remove_prefix(size);
  if (!tracks_) return;
  marks_.append(replacement.size(),
                static_cast<char>(rest_marks_.substr(0, size).find('\1') != std::string::npos));
  rest_marks_.remove_prefix(size);
}

std::string Normalizer::apply(std::string_view text, std::vector<ByteRange>* ranges) const {
  std::string result(text);
  std::string marks;
  if (ranges != nullptr && !ranges->empty()) {
    marks.resize(text.size());
    for (const ByteRange range : std::exchange(*ranges, {}))
      std::fill(&marks[range.begin], &marks[range.end], '\1');
  }
  for (const Step& step : steps_) {
    Rewriter rewriter(result, marks, (text.size() + 16) * kMaxNormalizerGrowth);
    step(rewriter);
    TimeBudget::note_long_step(result.size());
    rewriter.keep(rewriter.rest().size());
    result = std::move(rewriter.text_);
    marks = std::move(rewriter.marks_);
  }
  for (size_t begin = marks.find('\1'); ranges != nullptr && begin != std::string::npos;) {
    const size_t end = std::min(marks.find('\0', begin), marks.size());
    ranges->push_back({begin, end});
    begin = marks.find('\1', end);
  }
  return result;
}

namespace normalizers {

Normalizer::Step prepend(std::string prefix) {
  return [prefix = std::move(prefix)](Rewriter& text) {
    if (!text.rest().empty()) text.replace(0, prefix);
  };
}

Normalizer::Step replace(std::string from, std::string to) {
  if (from.empty()) throw FormatError("the text to replace is empty");
  return [from = std::move(from), to = std::move(to)](Rewriter& text) {
    for (size_t found = find_bytes(text.rest(), from); found != std::string::npos;
         found = find_bytes(text.rest(), from)) {
      text.keep(found);
      text.replace(from.size(), to);
    }
  };
}

Normalizer::Step replace(Regex from, std::string to) {
  return [from = std::move(from), to = std::move(to)](Rewriter& text) {
    for_each_utf8_run(text.rest(), [&](std::string_view run, bool is_valid) {
      if (!is_valid) return;
      from.for_each_match(run, [&](ByteRange match) {
        text.keep(run.data() + match.begin - text.rest().data());
        text.replace(match.end - match.begin, to);
      });
    });
  };
}

Normalizer::Step strip_whitespace(bool left, bool right) {
  return [left, right](Rewriter& text) {
    if (left) text.replace(leading_whitespace(text.rest()), "");
    if (!right) return;
    text.keep(text.rest().size() - trailing_whitespace(text.rest()));
    text.replace(text.rest().size(), "");
  };
}

Normalizer::Step squeeze_spaces() {
  return [](Rewriter& text) {
    std::string_view body = text.rest();
    while (body.ends_with(' ') || body.ends_with(kSpaceMark)) {
      body.remove_suffix(body.back() == ' ' ? 1 : kSpaceMark.size());
    }
    for (bool at_start = true; !body.empty(); at_start = false) {
      const size_t begin = body.find_first_not_of(' ');
      const size_t end = std::min(body.find(' ', begin), body.size());
      text.replace(begin, at_start ? "" : " ");
      text.keep(end - begin);
      body.remove_prefix(end);
    }
    text.replace(text.rest().size(), "");
  };
}

}  // namespace normalizers
}  // namespace suri
