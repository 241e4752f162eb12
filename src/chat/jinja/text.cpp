#include "chat/jinja/text.h"

#include "base/utf8.h"

namespace suri::jinja {

void TextBuffer::append(std::string_view more, Origin origin) {
  if (more.empty()) return;
  Budget::check_text_size(bytes.size() + more.size());
  spend_on_bytes(more.size());
  const auto begin = static_cast<uint32_t>(bytes.size());
  bytes.append(more);
  if (origin == kFromTemplate) return;
  const auto end = static_cast<uint32_t>(bytes.size());
  if (!marks.empty() && marks.back().end == begin && marks.back().origin == origin) {
    marks.back().end = end;
  } else {
    marks.push_back({begin, end, origin});
  }
}

Text::Text(std::string_view bytes, Origin origin) {
  if (bytes.empty()) return;
  buffer_ = make<TextBuffer>();
  buffer_->append(bytes, origin);
  size_ = bytes.size();
}

Text::Text(TextBuffer buffer) : buffer_(make<TextBuffer>(std::move(buffer))), size_(buffer_->bytes.size()) {}

Text Text::slice(size_t begin, size_t end) const {
  Text part = *this;
  part.begin_ += begin;
  part.size_ = end - begin;
  return part;
}

Text Text::as_markup(bool markup) const {
  Text copy = *this;
  copy.markup_ = markup;
  return copy;
}

size_t Text::first_mark() const {
  const auto is_before = [&](const TextBuffer::Mark& mark) { return mark.end <= begin_; };
  const Vector<TextBuffer::Mark>& marks = buffer_->marks;
  return std::partition_point(marks.begin(), marks.end(), is_before) - marks.begin();
}

Text operator+(const Text& left, const Text& right) {
  if (left.empty() || right.empty()) return (left.empty() ? right : left).as_markup(false);
  const size_t size = left.size() + right.size();
  Budget::check_text_size(size);
  Text sum = left.as_markup(false);
  const auto append = [&](std::string_view bytes, Origin origin) { sum.buffer_->append(bytes, origin); };
  const TextBuffer& old = *left.buffer_;
  const bool is_growing = old.growable && left.begin_ + left.size() == old.bytes.size();
  // A shared buffer never moves, so views of it stay valid.
  if (!is_growing || left.begin_ + size > old.bytes.capacity()) {
    sum.buffer_ = make<TextBuffer>();
    sum.buffer_->growable = true;
    sum.buffer_->bytes.reserve(is_growing ? std::min<size_t>(size + size / 2, kMaxTextBytes) : size);
    sum.begin_ = 0;
    left.for_each_run(append);
  }
  right.for_each_run(append);
  sum.size_ = size;
  return sum;
}

void TextBuilder::add(const Text& text) {
  text.for_each_run([&](std::string_view bytes, Origin origin) { add(bytes, origin); });
}

void TextBuilder::add_code(char32_t code, Origin origin) {
  std::string bytes;
  append_utf8(bytes, code);
  add(bytes, origin);
}

void TextBuilder::add_repeated(const Text& text, int64_t count) {
  if (text.empty() || count <= 0) return;
  Budget::check_text_size(std::min(count, kMaxTextBytes + 1) * text.size());
  for (int64_t i = 0; i < count; ++i) add(text);
}

}  // namespace suri::jinja
