#include "text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <exception>
#include <limits>
#include <new>

#include "base/error.h"
#include "text/regex_dialect.h"
#include "text/time_budget.h"

namespace suri {
namespace {

// PCRE2 counts its steps anew from each place where a match might start, and one step may scan all the text.
// So a first attempt, which nothing can interrupt, gets few places, few bytes and few steps.
constexpr size_t kStartsPerAttempt = 64;
constexpr size_t kFirstAttemptBytes = 320;
// Steps times bytes of code: a class takes time in proportion to its size for each character.
constexpr size_t kFirstAttemptWork = 1 << 18;
constexpr size_t kWorkBetweenNotes = 1 << 13;

// What a second attempt at a match may use, for each byte of text that is left.
constexpr size_t kRegexStepsPerByte = 64;
constexpr size_t kRegexStackPerByte = 256;
constexpr size_t kMinRegexSteps = 2'000'000;
constexpr size_t kMinRegexStack = size_t{1} << 20;
constexpr size_t kMaxRegexStack = size_t{1} << 30;

template <class T, void (*Free)(T*)>
struct PcreFree {
  void operator()(T* object) const { Free(object); }
};
template <class T, void (*Free)(T*)>
using PcreOwner = std::unique_ptr<T, PcreFree<T, Free>>;
using PcreCode = PcreOwner<pcre2_code, pcre2_code_free>;
using PcreContext = PcreOwner<pcre2_match_context, pcre2_match_context_free>;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe_pcre_error(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

PcreCode compile_pcre(std::string_view pattern, uint32_t options, int& error) {
  PCRE2_SIZE offset = 0;
  options |= PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NO_AUTO_CAPTURE | PCRE2_USE_OFFSET_LIMIT;
  PcreCode code(pcre2_compile(code_units(pattern), pattern.size(), options, &error, &offset, nullptr));
  if (!code && error == PCRE2_ERROR_HEAP_FAILED) throw std::bad_alloc();
  return code;
}

// The pattern with each \G made to fail.
std::string without_search_start(std::string_view pattern) {
  std::string result;
  while (!pattern.empty()) {
    const std::string_view item = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
    result += item == "\\G" ? "(?:(*F))" : item;
    pattern.remove_prefix(item.size());
  }
  return result;
}

PcreContext make_match_context() {
  PcreContext context(pcre2_match_context_create(nullptr));
  if (!context) throw std::bad_alloc();
  return context;
}

// Tells the budget of a match that goes on. No exception may pass through PCRE2.
struct MatchWatch {
  size_t items_between_notes;
  size_t items = 0;
  size_t position = 0;
  std::exception_ptr error;

  static int before_item(pcre2_callout_block* block, void* data) {
    MatchWatch& watch = *static_cast<MatchWatch*>(data);
    const bool has_scanned = block->current_position > watch.position + kFirstAttemptBytes;
    watch.position = block->current_position;
    if (++watch.items < watch.items_between_notes && !has_scanned) return 0;
    watch.items = 0;
    try {
      TimeBudget::note_step(0);
      return 0;
    } catch (...) {
      watch.error = std::current_exception();
      return PCRE2_ERROR_CALLOUT;
    }
  }
};

// `match` finds one that starts in `starts`, both ends included, and returns PCRE2's status.
class CompiledPattern {
 public:
  CompiledPattern(std::string_view source, std::string_view published) {
    int error = 0;
    quick_ = compile_pcre(source, 0, error);
    if (quick_) watched_ = compile_pcre(source, PCRE2_AUTO_CALLOUT, error);
    if (!watched_) throw FormatError("pattern {}: {}", quote(published), describe_pcre_error(error));
    is_native_ = pcre2_jit_compile(quick_.get(), PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD) == 0;
    pcre2_jit_compile(watched_.get(), PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(quick_.get(), PCRE2_INFO_SIZE, &code_bytes_);
    TimeBudget::note_long_step(0);
    first_steps_ = static_cast<uint32_t>(kFirstAttemptWork / code_bytes_);
  }

  int match(std::string_view text, ByteRange starts, pcre2_match_data* data) const {
    const int status = match_quickly(text, starts, data);
    return status < PCRE2_ERROR_NOMATCH ? match_with_room(text, starts, data) : status;
  }

 private:
  // Its limits suit words. It gives up when it needs a byte past those that it was given.
  int match_quickly(std::string_view text, ByteRange starts, pcre2_match_data* data) const {
    thread_local const PcreContext context = make_match_context();
    pcre2_set_match_limit(context.get(), first_steps_);
    pcre2_set_offset_limit(context.get(), starts.end);
    const size_t end = whole_character_from(text, std::min(starts.begin + kFirstAttemptBytes, text.size()));
    const uint32_t options = PCRE2_NO_UTF_CHECK | (end < text.size() ? PCRE2_PARTIAL_HARD : 0);
    return (is_native_ ? pcre2_jit_match : pcre2_match)(quick_.get(), code_units(text), end, starts.begin,
                                                        options, data, context.get());
  }

  // A repeated group needs stack in proportion to the length of its match.
  int match_with_room(std::string_view text, ByteRange starts, pcre2_match_data* data) const {
    const size_t left = text.size() - starts.begin;
    const size_t stack_bytes = std::min(kMinRegexStack + left * kRegexStackPerByte, kMaxRegexStack);
    const size_t steps =
        std::min<size_t>(kMinRegexSteps + left * kRegexStepsPerByte, std::numeric_limits<uint32_t>::max());
    const PcreContext context = make_match_context();
    pcre2_set_match_limit(context.get(), static_cast<uint32_t>(steps));
    pcre2_set_offset_limit(context.get(), starts.end);
    const PcreOwner<pcre2_jit_stack, pcre2_jit_stack_free> stack(
        pcre2_jit_stack_create(kMinRegexStack, stack_bytes, nullptr));
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    MatchWatch watch{.items_between_notes = kWorkBetweenNotes / code_bytes_};
    pcre2_set_callout(context.get(), MatchWatch::before_item, &watch);
    const int status = pcre2_match(watched_.get(), code_units(text), text.size(), starts.begin,
                                   PCRE2_NO_UTF_CHECK, data, context.get());
    if (watch.error) std::rethrow_exception(watch.error);
    return status;
  }

  PcreCode quick_;
  PcreCode watched_;  // calls out before each of its items
  bool is_native_;    // false where the system forbids making code at run time
  size_t code_bytes_ = 0;
  uint32_t first_steps_;
};

}  // namespace

struct Regex::Program {
  std::string pattern;
  CompiledPattern first;
  // For a search's later calls, if \G would take their starts for the search's.
  std::optional<CompiledPattern> later;
};

Regex::Regex(std::string_view pattern) {
  const std::string source = "(*LF)" + translate_oniguruma(pattern);
  Program program{std::string(pattern), CompiledPattern(source, pattern)};
  if (const std::string later = without_search_start(source); later != source)
    program.later.emplace(later, pattern);
  program_ = std::make_shared<Program>(std::move(program));
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (byte > 0 && std::ispunct(byte) != 0) pattern += '\\';
    pattern += byte;
  }
  return Regex(pattern);
}

std::optional<ByteRange> Regex::find(std::string_view text, size_t start) const {
  thread_local PcreOwner<pcre2_match_data, pcre2_match_data_free> data;
  if (!data) data.reset(pcre2_match_data_create(1, nullptr));
  if (!data) throw std::bad_alloc();
  const CompiledPattern* compiled = &program_->first;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  int status = PCRE2_ERROR_NOMATCH;
  while (status == PCRE2_ERROR_NOMATCH && start <= text.size()) {
    const size_t last = std::min(start + kStartsPerAttempt, text.size());
    status = compiled->match(text, {start, last}, data.get());
    const size_t next = whole_character_from(text, last + 1);
    TimeBudget::note_step((status < 0 ? next : bounds[1]) - start);
    start = next;
    if (program_->later) compiled = &*program_->later;
  }
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0) {
    throw LimitError("pattern {} cannot search this text: {}", quote(program_->pattern),
                     describe_pcre_error(status));
  }
  return ByteRange{bounds[0], bounds[1]};
}

bool is_script_name(std::string_view name) {
  int error = 0;
  return compile_pcre(fmt::format("\\p{{sc:{}}}", name), 0, error) != nullptr;
}

}  // namespace suri
