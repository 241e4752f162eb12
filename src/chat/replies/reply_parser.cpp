#include "chat/replies/reply_parser.h"

#include <optional>
#include <utility>

#include "chat/replies/argument_reader.h"
#include "chat/replies/call_writer.h"
#include "chat/replies/tool_formats.h"

namespace suri {
namespace {

// Passes a text on, but holds back blanks until something follows them, since markers swallow those before
// them.
class Trimmer {
 public:
  size_t droppable = 0;  // blanks at the start

  void append(std::string_view text, std::string& out) {
    const size_t dropped = std::min({text.find_first_not_of(kBlanks), text.size(), droppable});
    text.remove_prefix(dropped);
    droppable -= dropped;
    const size_t solid = text.find_last_not_of(kBlanks) + 1;
    if (solid > 0) {
      flush(out);
      out += text.substr(0, solid);
      droppable = 0;
    }
    held_ += text.substr(solid);
  }

  void flush(std::string& out) {
    out += held_;
    drop();
  }
  void drop() { held_.clear(); }

 private:
  std::string held_;
};

}  // namespace

class ReplyParser::Reader {
 public:
  enum class Phase { kStart, kReasoning, kText, kArguments, kTail, kAfterCall };

  Phase phase = Phase::kStart;
  int calls = 0;
  bool has_broken_call = false;

  Reader(const ReplySyntax& syntax, uint64_t seed)
      : syntax_(syntax), style_(syntax.reasoning), format_(syntax.format), seed_(seed) {
    for (size_t i = 0; format_ != nullptr && i < format_->heads.size(); ++i) {
      markers_.push_back({std::string(format_->start).append(format_->heads[i]), Marker::kCall});
      if (!format_->between.empty())
        later_heads_.push_back(std::string(format_->between).append(format_->heads[i]));
    }
    if (style_ != nullptr && !style_->lead.empty()) {
      markers_.push_back({std::string(style_->open), Marker::kReasoning});
      markers_.push_back({std::string(style_->answer), Marker::kSilent});
      for (const std::string_view marker : style_->silent)
        markers_.push_back({std::string(marker), Marker::kSilent});
    }
    for (const Marker& marker : markers_) first_bytes_ += marker.phrase[0];
    read(syntax.prefix, false);
    if (syntax.repeats_prefix) return;
    // The caller has the text of the prefix already, but a call that starts in it is of no use without its
    // name.
    out_.text.clear();
    out_.reasoning.clear();
    text_.drop();
    reasoning_.drop();
    given_ = buffer_.size();
  }

  void push(std::string_view text, bool is_all, ReplyParts& parts) {
    read(text, is_all);
    if (is_all && calls == 0) text_.flush(out_.text);
    parts.take(out_);
  }

 private:
  struct Marker {
    enum Kind { kCall, kReasoning, kSilent };

    std::string phrase;
    Kind kind;
  };

  void read(std::string_view text, bool is_all) {
    buffer_ += text;
    input_ = {buffer_, is_all};
    while (step()) {
    }
    const size_t taken = buffer_.size() - input_.text.size();
    buffer_.erase(0, taken);
    given_ -= std::min(given_, taken);
  }

  // Takes some of the input, and returns what of it is not from the prefix.
  std::string_view take_new(size_t length) {
    const size_t offset = buffer_.size() - input_.text.size();
    const std::string_view text = input_.take(length);
    return text.substr(std::min(given_ - std::min(given_, offset), text.size()));
  }

  // False if it has to wait for more.
  bool step() {
    switch (phase) {
      case Phase::kStart:
        return read_start();
      case Phase::kReasoning:
        return read_reasoning();
      case Phase::kText:
        return read_text();
      case Phase::kArguments:
        return read_arguments();
      case Phase::kTail:
        return read_tail();
      default:
        return read_after_call();
    }
  }

  bool enter(Phase next) {
    phase = next;
    return true;
  }

  bool read_start() {
    if (style_ == nullptr || !style_->lead.empty()) return enter(Phase::kText);
    Unread rest = input_;
    const Fit fit = rest.skip("~") == Fit::kYes ? rest.skip(style_->open) : Fit::kMaybe;
    if (fit != Fit::kYes) return fit == Fit::kNo && enter(Phase::kText);
    return open_reasoning(input_.text.size() - rest.text.size());
  }

  bool open_reasoning(size_t marker_length) {
    const std::string_view marker = take_new(marker_length);
    if (!syntax_.splits_reasoning) write_text(marker);
    reasoning_.droppable = std::exchange(has_reasoned_, true) ? 0 : SIZE_MAX;
    return enter(Phase::kReasoning);
  }

  bool read_reasoning() {
    const std::string_view thought = take_new(input_.before(style_->close));
    syntax_.splits_reasoning ? reasoning_.append(thought, out_.reasoning) : write_text(thought);
    if (input_.skip(style_->close) != Fit::kYes) return false;
    if (!syntax_.splits_reasoning) write_text(style_->close);
    text_.droppable = syntax_.splits_reasoning && !has_text_ ? syntax_.answer_gap : 0;
    return enter(Phase::kText);
  }

  void write_text(std::string_view text) {
    has_text_ |= !text.empty();
    text_.append(text, out_.text);
    if (format_ == nullptr) text_.flush(out_.text);
  }

  bool read_text() {
    write_text(take_new(input_.text.find_first_of(first_bytes_)));
    if (input_.text.empty()) return false;
    PhraseMatch best;
    Marker::Kind kind = Marker::kSilent;
    for (const Marker& marker : markers_) {
      if (best.prefer(input_.match(marker.phrase, syntax_.tools))) kind = marker.kind;
    }
    if (best.fit == Fit::kMaybe) return false;
    if (best.fit == Fit::kNo) {
      write_text(take_new(1));
    } else if (kind == Marker::kSilent) {
      input_.take(best.length);
    } else {
      return kind == Marker::kCall ? open_call(best) : open_reasoning(best.length);
    }
    return true;
  }

  bool open_call(const PhraseMatch& head) {
    input_.take(head.length);
    text_.drop();
    out_.calls.push_back({calls, make_call_id(seed_ + calls), head.tool->name});
    ++calls;
    arguments_.emplace(*format_->arguments, *head.tool);
    return enter(Phase::kArguments);
  }

  bool read_arguments() {
    std::string json;
    const Fit fit = arguments_->read(input_, json);
    if (!json.empty()) {
      if (out_.calls.empty()) out_.calls.push_back({calls - 1});
      out_.calls.back().arguments += json;
    }
    has_broken_call |= fit == Fit::kNo;
    return fit != Fit::kMaybe && enter(fit == Fit::kYes ? Phase::kTail : Phase::kText);
  }

  // The arguments are whole, so a tail that is missing or cut off does the call no harm.
  bool read_tail() {
    PhraseMatch best;
    for (const std::string_view tail : format_->tails) best.prefer(Unread{input_.text}.match(tail));
    if (best.fit == Fit::kMaybe && !input_.is_all) return false;
    input_.take(best.fit == Fit::kMaybe ? input_.text.size() : best.length);
    return enter(best.fit == Fit::kYes ? Phase::kAfterCall : Phase::kText);
  }

  bool read_after_call() {
    PhraseMatch best;
    for (const std::string& head : later_heads_) best.prefer(input_.match(head, syntax_.tools));
    if (best.fit == Fit::kYes) return open_call(best);
    if (best.fit == Fit::kMaybe || input_.skip(format_->end) == Fit::kMaybe) return false;
    text_.droppable = has_text_ ? 0 : SIZE_MAX;
    return enter(Phase::kText);
  }

  const ReplySyntax& syntax_;
  const ReasoningStyle* style_;
  const ToolFormat* format_;
  uint64_t seed_;
  std::vector<Marker> markers_;  // that may come anywhere in the text
  std::string first_bytes_;      // of those
  std::vector<std::string> later_heads_;

  std::string buffer_;
  size_t given_ = 0;  // bytes at its start that are from the prefix
  Unread input_;
  ReplyParts out_;
  Trimmer text_;
  Trimmer reasoning_;
  bool has_text_ = false;
  bool has_reasoned_ = false;
  std::optional<ArgumentReader> arguments_;
};

ReplyParser::ReplyParser(const ReplySyntax& syntax, uint64_t seed)
    : reader_(std::make_unique<Reader>(syntax, seed)) {}
ReplyParser::~ReplyParser() = default;

void ReplyParser::push(std::string_view text, ReplyParts& parts) { reader_->push(text, false, parts); }
void ReplyParser::finish(ReplyParts& parts) { reader_->push({}, true, parts); }

bool ReplyParser::is_reasoning() const { return reader_->phase == Reader::Phase::kReasoning; }
bool ReplyParser::has_calls() const { return reader_->calls > 0; }
bool ReplyParser::has_broken_call() const { return reader_->has_broken_call; }

}  // namespace suri
