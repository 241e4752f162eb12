#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "download/settings.h"

namespace suri::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr std::chrono::seconds kRateWindow{10};
constexpr uint64_t kPlainLines = 5;
constexpr size_t kFigureColumns = 56;  // the usual widest, so that the bar keeps its length
constexpr size_t kMinBarColumns = 8;
constexpr size_t kMaxBarColumns = 40;

// A standard error that is closed or full is no reason to stop a download.
void show_progress(const std::string& text) { std::fputs(text.c_str(), stderr); }

size_t progress_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string format_time_left(double seconds) {
  const auto whole = static_cast<int>(std::min(seconds + 1, 100.0 * 3600 - 1));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar()
    : is_terminal_(isatty(STDERR_FILENO) == 1 && download::process_environment("TERM") != "dumb") {}

ProgressBar::~ProgressBar() { end_line(); }

void ProgressBar::start(std::string_view name, uint64_t done, uint64_t total) {
  begin(fmt::format("Downloading {} ({}{})", name, amount(total),
                    done > 0 ? ", of which " + amount(done) + " is here" : ""),
        done, total);
}

void ProgressBar::start_work(std::string_view title, uint64_t total, std::string_view unit) {
  unit_ = unit;
  begin(fmt::format("{} ({})", title, amount(total)), 0, total);
}

void ProgressBar::begin(const std::string& line, uint64_t done, uint64_t total) {
  end_line();
  total_ = total;
  shown_ = done;
  samples_ = {{Clock::now(), done}};
  show_progress(line + "\n");
  if (is_terminal_) redraw(samples_.back());
}

void ProgressBar::advance(uint64_t done) {
  const Sample now{Clock::now(), done};
  if (done < samples_.back().done) samples_ = {now};
  const bool is_due = now.time - samples_.back().time >= kRedrawInterval;
  if (is_due) samples_.push_back(now);
  while (samples_.size() > 2 && now.time - samples_.front().time > kRateWindow) samples_.pop_front();

  if (is_terminal_) {
    if (done != shown_ && (is_due || done == total_)) redraw(now);
  } else if (done * kPlainLines / total_ > shown_ * kPlainLines / total_) {
    show_progress(figures(now) + "\n");
    shown_ = done;
  }
}

void ProgressBar::note(std::string_view line) {
  end_line();
  show_progress(fmt::format("suri: {}\n", line));
}

std::string ProgressBar::amount(uint64_t count) const {
  return unit_ == kBytes ? download::format_bytes(count) : fmt::format("{} {}", count, unit_);
}

std::string ProgressBar::figures(const Sample& now) const {
  const bool in_bytes = unit_ == kBytes;
  std::string text = fmt::format("{:3}%  {} of {}", now.done * 100 / total_,
                                 in_bytes ? amount(now.done) : std::to_string(now.done), amount(total_));
  const Sample& oldest = samples_.front();
  const double seconds = std::chrono::duration<double>(now.time - oldest.time).count();
  if (seconds <= 0 || now.done == oldest.done) return text;
  const double rate = static_cast<double>(now.done - oldest.done) / seconds;
  if (in_bytes) text += fmt::format("  {}/s", amount(static_cast<uint64_t>(std::min(rate, 1e18))));
  if (now.done == total_) return text;
  return text + fmt::format("  {} left", format_time_left(static_cast<double>(total_ - now.done) / rate));
}

void ProgressBar::redraw(const Sample& now) {
  // A line that wraps cannot be redrawn.
  const size_t columns = progress_columns() - 1;
  std::string line = figures(now);
  if (columns >= kFigureColumns + kMinBarColumns + 2) {
    const size_t length = std::min(columns - kFigureColumns - 2, kMaxBarColumns);
    line = fmt::format("[{:<{}}]{}", std::string(now.done * length / total_, '#'), length, " " + line);
  }
  show_progress("\r" + line.substr(0, columns) + "\x1b[K");
  shown_ = now.done;
  line_is_open_ = true;
}

void ProgressBar::end_line() {
  if (line_is_open_) std::fputc('\n', stderr);
  line_is_open_ = false;
}

}  // namespace suri::cli
