#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "chat/jinja/budget.h"

namespace suri::jinja {

// Where bytes came from: a number chosen by whoever supplies the variables, or the template itself.
using Origin = int32_t;
inline constexpr Origin kFromTemplate = -2;

struct TextBuffer {
  struct Mark {
    uint32_t begin;
    uint32_t end;
    Origin origin;
  };

  void append(std::string_view more, Origin origin);

  std::basic_string<char, std::char_traits<char>, Metered<char>> bytes;
  Vector<Mark> marks;     // sorted and disjoint; none for bytes from the template
  bool growable = false;  // never true of a template's constants, which threads share
};

// An immutable UTF-8 string that remembers the origin of each byte. Copies and slices share one buffer.
class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, Origin origin = kFromTemplate);
  explicit Text(TextBuffer buffer);

  std::string_view view() const {
    return buffer_ ? std::string_view(buffer_->bytes.data() + begin_, size_) : std::string_view("");
  }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // By byte offsets.
  Text slice(size_t begin, size_t end) const;
  Text slice(size_t begin) const { return slice(begin, size_); }

  // Python's Markup, the result of `safe`: plain text that is added to it gets HTML escapes.
  bool is_markup() const { return markup_; }
  Text as_markup(bool markup) const;

  // Calls visit(bytes, origin) for each run of one origin, in order.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (empty()) return;
    const std::string_view bytes = buffer_->bytes;
    const uint32_t end = begin_ + size_;
    // By index, because appending a text to itself adds marks meanwhile.
    size_t next = first_mark();
    for (uint32_t at = begin_; at < end;) {
      TextBuffer::Mark run{at, end, kFromTemplate};
      if (next < buffer_->marks.size()) {
        const TextBuffer::Mark mark = buffer_->marks[next];
        run.end = std::min(end, mark.begin <= at ? mark.end : mark.begin);
        if (mark.begin <= at) run.origin = buffer_->marks[next++].origin;
      }
      visit(bytes.substr(at, run.end - at), run.origin);
      at = run.end;
    }
  }

  // Never markup. Where `left` ends its buffer, the sum reuses the spare room behind it, which no other text
  // can see. So `out = out + piece` in a loop takes linear time.
  friend Text operator+(const Text& left, const Text& right);

 private:
  size_t first_mark() const;

  std::shared_ptr<TextBuffer> buffer_;
  uint32_t begin_ = 0;
  uint32_t size_ : 31 = 0;
  uint32_t markup_ : 1 = 0;
};

class TextBuilder {
 public:
  void add(std::string_view bytes, Origin origin = kFromTemplate) { buffer_.append(bytes, origin); }
  void add(const Text& text);
  void add_code(char32_t code, Origin origin);
  void add_repeated(const Text& text, int64_t count);
  Text finish() { return Text(std::move(buffer_)); }

 private:
  TextBuffer buffer_;
};

}  // namespace suri::jinja
