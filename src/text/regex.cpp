#include "text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <new>

#include "base/error.h"
#include "text/encode_budget.h"
#include "text/regex_dialect.h"

namespace suri {
namespace {

// PCRE2 counts its steps anew from each place where a match might start, so a call gets only a few places.
constexpr size_t kStartsPerAttempt = 64;
constexpr uint32_t kFirstAttemptSteps = 10'000;

// What a second attempt at a match may use, for each byte of text that is left.
constexpr size_t kRegexStepsPerByte = 64;
constexpr size_t kRegexStackPerByte = 256;
constexpr size_t kMinRegexSteps = 10'000'000;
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

PcreCode compile_pcre(std::string_view pattern, int& error) {
  PCRE2_SIZE offset = 0;
  constexpr uint32_t kOptions =
      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NO_AUTO_CAPTURE | PCRE2_USE_OFFSET_LIMIT;
  PcreCode code(pcre2_compile(code_units(pattern), pattern.size(), kOptions, &error, &offset, nullptr));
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

PcreContext make_match_context(uint32_t steps) {
  PcreContext context(pcre2_match_context_create(nullptr));
  if (!context) throw std::bad_alloc();
  pcre2_set_match_limit(context.get(), steps);
  return context;
}

// Only at `start`. The first attempt's limits suit words. A repeated group needs stack in proportion to the
// length of its match.
int match_with_room(const pcre2_code* code, std::string_view text, size_t start, pcre2_match_data* data) {
  const size_t left = text.size() - start;
  const size_t stack_bytes = std::min(kMinRegexStack + left * kRegexStackPerByte, kMaxRegexStack);
  const size_t steps =
      std::min<size_t>(kMinRegexSteps + left * kRegexStepsPerByte, std::numeric_limits<uint32_t>::max());
  const PcreContext context = make_match_context(static_cast<uint32_t>(steps));
  pcre2_set_offset_limit(context.get(), start);
  const PcreOwner<pcre2_jit_stack, pcre2_jit_stack_free> stack(
      pcre2_jit_stack_create(kMinRegexStack, stack_bytes, nullptr));
  pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
  return pcre2_match(code, code_units(text), text.size(), start, PCRE2_NO_UTF_CHECK, data, context.get());
}

}  // namespace

struct Regex::Program {
  std::string pattern;
  PcreCode code;
  PcreCode later_code;    // for a search's later calls, if \G would take their starts for the search's
  bool is_native = true;  // false where the system forbids making code at run time
};

Regex::Regex(std::string_view pattern) {
  Program program{std::string(pattern)};
  const auto compile = [&](std::string_view source) {
    int error = 0;
    PcreCode code = compile_pcre(source, error);
    if (!code) throw FormatError("pattern {}: {}", quote(pattern), describe_pcre_error(error));
    program.is_native &= pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE) == 0;
    return code;
  };
  const std::string source = "(*LF)" + translate_oniguruma(pattern);
  program.code = compile(source);
  if (const std::string later = without_search_start(source); later != source)
    program.later_code = compile(later);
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
  const pcre2_code* code = program_->code.get();
  const auto match = program_->is_native ? pcre2_jit_match : pcre2_match;
  thread_local const PcreContext context = make_match_context(kFirstAttemptSteps);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  int status = PCRE2_ERROR_NOMATCH;
  while (status == PCRE2_ERROR_NOMATCH && start <= text.size()) {
    size_t last = std::min(start + kStartsPerAttempt, text.size());
    pcre2_set_offset_limit(context.get(), last);
    status = match(code, code_units(text), text.size(), start, PCRE2_NO_UTF_CHECK, data.get(), context.get());
    if (status < PCRE2_ERROR_NOMATCH) status = match_with_room(code, text, last = start, data.get());
    const size_t next = whole_character_from(text, last + 1);
    EncodeBudget::note_step((status < 0 ? next : bounds[1]) - start);
    start = next;
    if (program_->later_code) code = program_->later_code.get();
  }
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0) {
    throw LimitError("the tokenizer's pattern {} cannot split this text: {}", quote(program_->pattern),
                     describe_pcre_error(status));
  }
  return ByteRange{bounds[0], bounds[1]};
}

bool is_script_name(std::string_view name) {
  int error = 0;
  return compile_pcre(fmt::format("\\p{{sc:{}}}", name), error) != nullptr;
}

}  // namespace suri
