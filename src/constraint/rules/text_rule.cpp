#include "constraint/rules/text_rule.h"

#include <bit>
#include <string>

#include "base/utf8.h"
#include "constraint/rules/utf8_blocks.h"

namespace suri::constraint {
namespace {

constexpr char kListSeparator = '\xFF';      // never in UTF-8
constexpr uint32_t kUncounted = kUnbounded;  // in the place of a plain view

// The part of a character that has been read.
enum class Pending : uint32_t {
  kNothing,
  kContinuations,   // `value` is the first code point that they can give
  kTakenCharacter,  // whose continuations do not matter
  kBackslash,
  kHex,           // `value` holds the digits so far
  kLowBackslash,  // after a high surrogate, whose ten bits are in `value`
  kLowLetter,
  kLowHex,  // `value` holds those ten bits and then the digits
  kClosed,
};

struct TextPlace {
  int state;
  uint32_t count;
  Pending pending : 4;
  uint32_t left : 3;  // bytes or digits
  uint32_t value : 25;
  uint32_t text;  // notes, if some texts are refused
  uint32_t refused;
};

TextPlace unpack(const Place& place) { return std::bit_cast<TextPlace>(place); }

}  // namespace

class TextRule::Reader {
 public:
  Reader(const TextRule& rule, const Place& place, Notes& notes)
      : at(unpack(place)),
        lengths_(rule.lengths_),
        texts_(lengths_.texts()),
        is_json_(rule.options_.is_json),
        notes_(notes) {}

  TextPlace at;

  bool is_whole() const {
    if (at.pending != Pending::kNothing || !texts_.language.accepts(at.state) || at.count < texts_.least)
      return false;
    return at.refused == 0 || notes_[at.refused].find(kListSeparator + std::string(notes_[at.text]) +
                                                      kListSeparator) == std::string::npos;
  }

  bool read(uint8_t byte) {
    switch (at.pending) {
      case Pending::kNothing:
        return read_first(byte);
      case Pending::kContinuations:
      case Pending::kTakenCharacter:
        return continues_character(static_cast<char>(byte)) && read_continuation(byte);
      case Pending::kBackslash:
        return read_escape(byte);
      case Pending::kLowBackslash:
        return byte == '\\' && wait(Pending::kLowLetter, 0, at.value);
      case Pending::kLowLetter:
        return byte == 'u' && wait(Pending::kLowHex, 4, at.value);
      case Pending::kHex:
      case Pending::kLowHex:
        return hex_digit_value(byte) >= 0 && read_digit(at.value << 4 | hex_digit_value(byte), at.left - 1);
      default:
        return false;
    }
  }

 private:
  bool wait(Pending pending, uint32_t left = 0, uint32_t value = 0) {
    at.pending = pending;
    at.left = left;
    at.value = value;
    return true;
  }

  // The first edge that takes some character of the block, and has a way to the end.
  const Language::Edge* find_edge(CharacterRange block) const {
    for (const Language::Edge& edge : texts_.language.edges_from(at.state, block.first)) {
      if (edge.first > block.last || block.first > block.last) break;
      if (at.count == kUncounted || lengths_.can_end(edge.target, at.count + 1)) return &edge;
    }
    return nullptr;
  }

  // Once the count no longer matters it stands still, so that a long text comes back to the same place.
  void follow(const Language::Edge& edge) {
    at.state = edge.target;
    if (at.count != kUncounted && (at.count < texts_.least || texts_.most != kUnbounded)) ++at.count;
  }

  bool take(char32_t code) {
    const Language::Edge* edge = find_edge({code, code});
    if (edge == nullptr) return false;
    follow(*edge);
    if (at.refused != 0) {
      std::string text(notes_[at.text]);
      append_utf8(text, code);
      at.text = notes_.keep(text);
    }
    return wait(Pending::kNothing);
  }

  bool read_first(uint8_t byte) {
    if (is_json_ && byte == '"') {
      if (!is_whole()) return false;
      at.state = 0;
      at.count = 0;
      return wait(Pending::kClosed);
    }
    if (is_json_ && byte == '\\') {
      return (can_escape({0, 0xFFFF}) || find_edge({'"', '"'}) != nullptr ||
              find_edge({'\\', '\\'}) != nullptr || find_edge({'/', '/'}) != nullptr) &&
             wait(Pending::kBackslash);
    }
    const Utf8Lead lead = read_lead(byte);
    return !(is_json_ && byte < ' ') && narrow(lead.block, lead.continuations);
  }

  bool read_continuation(uint8_t byte) {
    if (at.pending == Pending::kTakenCharacter)
      return wait(at.left == 1 ? Pending::kNothing : at.pending, at.left - 1);
    const char32_t last = std::min<char32_t>(at.value | ((1 << 6 * at.left) - 1), kLastCharacter);
    return narrow(after_continuation({at.value, last}, at.left, byte), at.left - 1);
  }

  bool narrow(CharacterRange block, int continuations) {
    if (continuations == 0) return block.first == block.last && take(block.first);
    const Language::Edge* edge = find_edge(block);
    if (edge == nullptr) return false;
    const bool is_full = block.last - block.first + 1 == 1U << 6 * continuations;
    if (!is_full || edge->first > block.first || edge->last < block.last || at.refused != 0) {
      return wait(Pending::kContinuations, continuations, block.first);
    }
    follow(*edge);
    return wait(Pending::kTakenCharacter, continuations);
  }

  bool read_escape(uint8_t letter) {
    if (letter == 'u') return can_escape({0, 0xFFFF}) && wait(Pending::kHex, 4);
    const size_t index = std::string_view("\"\\/bfnrt").find(static_cast<char>(letter));
    return index != std::string_view::npos && take("\"\\/\b\f\n\r\t"[index]);
  }

  // Whether one of these UTF-16 units may follow \u. Printable ASCII may not: a model that is refused a
  // character would otherwise stray into escapes.
  bool can_escape(CharacterRange units) const {
    const auto part = [&](char32_t first, char32_t last) {
      return CharacterRange{std::max(units.first, first), std::min(units.last, last)};
    };
    const CharacterRange high = part(kHighSurrogates, kLowSurrogates - 1);
    return find_edge(part(0, 0x1F)) != nullptr || find_edge(part(0x7F, 0xFFFF)) != nullptr ||
           (high.first <= high.last && find_edge({join_surrogates(high.first, kLowSurrogates),
                                                  join_surrogates(high.last, kLastSurrogate)}) != nullptr);
  }

  bool read_digit(uint32_t value, uint32_t left) {
    const char32_t first = value << 4 * left & 0xFFFF;
    const char32_t last = first + (1 << 4 * left) - 1;
    if (at.pending == Pending::kLowHex) {
      if (last < kLowSurrogates || first > kLastSurrogate) return false;
      const char32_t high = kHighSurrogates + (value >> (16 - 4 * left));
      const CharacterRange block{join_surrogates(high, std::max(first, kLowSurrogates)),
                                 join_surrogates(high, std::min(last, kLastSurrogate))};
      return left == 0 ? take(block.first)
                       : find_edge(block) != nullptr && wait(Pending::kLowHex, left, value);
    }
    if (!can_escape({first, last})) return false;
    if (left > 0) return wait(Pending::kHex, left, value);
    return first >= kHighSurrogates && first < kLowSurrogates
               ? wait(Pending::kLowBackslash, 0, first - kHighSurrogates)
               : take(first);
  }

  const Lengths& lengths_;
  const Texts& texts_;
  bool is_json_;
  Notes& notes_;
};

TextRule::TextRule(Texts texts, TextOptions options) : lengths_(std::move(texts)), options_(options) {}

uint32_t TextRule::empty_list(Notes& notes) { return notes.keep({&kListSeparator, 1}); }

uint32_t TextRule::extended_list(const Place& end, Notes& notes) {
  std::string list(notes[unpack(end).refused]);
  return notes.keep(list.append(notes[unpack(end).text]) + kListSeparator);
}

void TextRule::expand(const Place& place, Notes& notes, Moves& moves) const {
  const Reader reader(*this, place, notes);
  moves.ends = options_.is_json ? reader.at.pending == Pending::kClosed : reader.is_whole();
  moves.reads = reader.at.pending != Pending::kClosed;
  if (options_.takes_control && reader.at.pending == Pending::kNothing)
    moves.tokens.push_back({{TokenChoice::Kind::kControl}, place});
}

bool TextRule::read(Place& place, uint8_t byte, Notes& notes) const {
  Reader reader(*this, place, notes);
  if (!reader.read(byte)) return false;
  place = std::bit_cast<Place>(reader.at);
  return true;
}

std::optional<PlainView> TextRule::plain_view(const Place& place, uint32_t longest_token) const {
  const TextPlace at = unpack(place);
  const Texts& texts = lengths_.texts();
  if (!(options_.is_json || options_.is_sealed) || at.pending != Pending::kNothing) return std::nullopt;
  // The lengths must not rule out a text for any reason but its own length.
  const bool reaches_least = at.count >= texts.least || (lengths_.is_endless() && !lengths_.is_narrow());
  const bool is_near_most = texts.most - at.count < uint64_t{longest_token} + lengths_.longest_way_out();
  if (!reaches_least || (is_near_most && !lengths_.always_accepts())) return std::nullopt;
  const uint32_t longest = lengths_.longest(at.state);
  const uint32_t room = std::min(texts.most == kUnbounded ? kUnbounded : texts.most - at.count, longest);
  if (room > 0 && lengths_.plain_run(at.state) >= room)
    return PlainView{std::nullopt, room, options_.is_json};
  // For a few words, a view costs more than it saves.
  if (longest != kUnbounded) return std::nullopt;
  return PlainView{std::bit_cast<Place>(TextPlace{.state = at.state, .count = kUncounted}), room,
                   options_.is_json};
}

}  // namespace suri::constraint
