#include "cli/line_editor.h"

#include <langinfo.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <new>
#include <string_view>

namespace suri::cli {
namespace {

constexpr int kHistoryLines = 1000;

const char* first_prompt(EditLine* /*editor*/) { return "> "; }
const char* next_prompt(EditLine* /*editor*/) { return ". "; }

// The terminal wraps a paste in two marks, so that its line ends need not count as Enter.
unsigned char insert_paste(EditLine* editor, int /*key*/) {
  constexpr std::wstring_view kEndMark = L"\x1b[201~";
  std::wstring text;
  for (wchar_t next = 0; !text.ends_with(kEndMark); text += next == L'\r' ? L'\n' : next) {
    if (el_wgetc(editor, &next) != 1) return CC_ERROR;
  }
  text.resize(text.size() - kEndMark.size());
  el_winsertstr(editor, text.c_str());
  return CC_REFRESH;
}

constexpr char kDiscardMark = '\x03';

unsigned char discard_message(EditLine* editor, int /*key*/) {
  el_insertstr(editor, std::string(1, kDiscardMark).c_str());
  std::fputs("^C\n", stderr);
  return CC_NEWLINE;
}

class PasteMarks {
 public:
  PasteMarks() { send("\x1b[?2004h"); }
  PasteMarks(const PasteMarks&) = delete;
  PasteMarks& operator=(const PasteMarks&) = delete;
  ~PasteMarks() { send("\x1b[?2004l"); }

 private:
  static void send(const char* code) {
    if (isatty(STDERR_FILENO) != 0) std::fputs(code, stderr);
  }
};

// libedit drops what its locale cannot spell, and containers often set no locale.
EditLine* start_editor() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("suri", stdin, stderr, stderr);
}

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(start_editor(), el_end) {
  if (!history_ || !editor_) throw std::bad_alloc();
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kHistoryLines);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_ADDFN, "suri-paste", "insert pasted text", insert_paste);
  el_set(editor_.get(), EL_BIND, "\\e[200~", "suri-paste", nullptr);
  el_set(editor_.get(), EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);

  // While a line is edited Ctrl-C is a key: as a signal, it would be lost if it came between two reads.
  el_set(editor_.get(), EL_SETTY, "-d", "intr=", "-intr", nullptr);
  el_set(editor_.get(), EL_ADDFN, "suri-discard", "discard the message", discard_message);
  el_set(editor_.get(), EL_BIND, "^C", "suri-discard", nullptr);
  el_source(editor_.get(), nullptr);
}

std::optional<std::string> LineEditor::read() {
  const PasteMarks marks;
  std::string message;
  while (true) {
    el_set(editor_.get(), EL_PROMPT, message.empty() ? first_prompt : next_prompt);
    el_set(editor_.get(), EL_PREP_TERM, 1);  // or the prompt would show before keys are read as keys
    int count = 0;
    const char* line = el_gets(editor_.get(), &count);
    if (line == nullptr) {
      std::fputc('\n', stderr);
      return message.empty() ? std::nullopt : std::optional(message);
    }
    message += line;
    if (message.find(kDiscardMark) != std::string::npos) return "";
    if (message.ends_with('\n')) message.pop_back();
    if (!message.ends_with('\\')) break;
    message.back() = '\n';
  }
  HistEvent event;
  if (!message.empty()) history(history_.get(), &event, H_ENTER, message.c_str());
  return message;
}

}  // namespace suri::cli
