#include <array>
#include <ctime>
#include <string>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/clock.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/printing.h"

namespace suri::jinja {
namespace {

constexpr size_t kMaxRaisedBytes = 1000;

class Cycler final : public Object {
 public:
  explicit Cycler(Items items) : Object(ObjectType::kOther, items.depth() + 1), items_(std::move(items)) {}

  const char* type_name() const override { return "Cycler"; }

  std::optional<Value> attribute(const Text& name) override {
    if (name.view() == "current") return items_[position_];
    const bool resets = name.view() == "reset";
    if (!resets && name.view() != "next") return std::nullopt;
    return make_function(depth(), [this, resets, alive = shared_from_this()](const Arguments& /*arguments*/) {
      Value result = resets ? Value() : items_[position_];
      position_ = resets ? 0 : (position_ + 1) % items_.size();
      return result;
    });
  }

 private:
  Items items_;
  size_t position_ = 0;
};

// As Python's dict(): from a dict or a list of pairs, and from named arguments.
Table table_from(const Arguments& arguments) {
  if (arguments.positional.size() > 1) throw FormatError("expected at most one argument without a name");
  Table table;
  for (const Value& source : arguments.positional) {
    source.require_defined();
    for (const Value& item : source.as<Dict>() ? source.as<Dict>()->pairs() : iterate(source)) {
      const Items pair = iterate(item);
      if (pair.size() != 2) throw FormatError("expected pairs of a key and a value");
      table.set(pair[0], pair[1]);
    }
  }
  for (const auto& [name, value] : arguments.named) table.set(name, value);
  return table;
}

Value cycler_function(const Call& call) {
  if (call.arguments.positional.empty()) throw FormatError("'cycler' needs at least one item");
  return make<Cycler>(call.arguments.positional);
}

Value dict_function(const Call& call) { return make<Dict>(table_from(call.arguments)); }

Value joiner_function(const Call& call) {
  const Value separator = call.get(0, Text(", "));
  return make_function(separator.depth(), [separator, used = false](const Arguments& /*arguments*/) mutable {
    return std::exchange(used, true) ? separator : Text();
  });
}

// The message is meant for the user, so it is not cut as short as a quotation.
Value raise_exception_function(const Call& call) {
  const Text message = to_string(call[0]);
  std::string line;
  for (std::string_view rest = message.view(); !rest.empty() && line.size() < kMaxRaisedBytes;) {
    const Character next = first_character(rest);
    append_utf8(line, is_printable(next.code) ? next.code : ' ');
    rest.remove_prefix(next.bytes.size());
  }
  throw ArgumentError("the template refuses this conversation: {}", line);
}

Value range_function(const Call& call) {
  const int64_t start = call.given[1] ? call[0].to_index() : 0;
  const int64_t stop = call[call.given[1] ? 1 : 0].to_index();
  const int64_t step = call.get(2, 1).to_index();
  if (step == 0) throw FormatError("a range's step cannot be zero");
  const size_t size = count_steps(start, stop, step);
  if (size > kMaxRangeItems) throw LimitError("a range is longer than the limit of {} items", kMaxRangeItems);
  return sequence_of(Sequence::kRange, Items::range(start, step, size));
}

Value strftime_now_function(const Call& call) {
  constexpr size_t kStepsPerDirective = 20;
  const std::time_t now = FixedClock::now();
  std::tm local{};
  localtime_r(&now, &local);
  TextBuilder out;
  call[0].to_text().for_each_run([&](std::string_view rest, Origin origin) {
    for (size_t at = rest.find('%'); at != std::string_view::npos; at = rest.find('%')) {
      out.add(rest.substr(0, at), origin);
      const std::string directive(
          rest.substr(at, rest.substr(at + 1, 1).find_first_of("-_0^#EO") == 0 ? 3 : 2));
      rest.remove_prefix(at + directive.size());
      spend(kStepsPerDirective);
      if (directive == "%z" || directive == "%Z") continue;  // Python's datetime.now() has no time zone
      if (directive == "%f") throw UnsupportedError("'strftime_now' does not support %f");
      std::array<char, 128> buffer{};
      out.add({buffer.data(), std::strftime(buffer.data(), buffer.size(), directive.c_str(), &local)},
              origin);
    }
    out.add(rest, origin);
  });
  return out.finish();
}

constexpr Builtin kGlobalFunctions[] = {
    {"cycler", {"*"}, cycler_function},
    {"dict", {"*"}, dict_function},
    {"joiner", {"sep?"}, joiner_function},
    {"raise_exception", {"message"}, raise_exception_function},
    {"range", {"start", "stop?", "step?"}, range_function},
    {"strftime_now", {"format"}, strftime_now_function},
};

}  // namespace

std::optional<Value> find_global(std::string_view name, NamespacePool& namespaces) {
  if (name == "namespace") {
    return make_function(0, [&namespaces](const Arguments& arguments) -> Value {
      const std::shared_ptr<Namespace> space = namespaces.create();
      space->table = table_from(arguments);
      return space;
    });
  }
  for (const Builtin& function : kGlobalFunctions) {
    if (function.name != name) continue;
    return make_function(0, [&function](const Arguments& arguments) { return function.call({}, arguments); });
  }
  return std::nullopt;
}

}  // namespace suri::jinja
