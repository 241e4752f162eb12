#include "engine/engine.h"

#include <condition_variable>
#include <thread>

#include "base/error.h"
#include "base/signals.h"
#include "engine/disk_cache.h"
#include "engine/embedding_job.h"
#include "engine/generation_job.h"
#include "engine/scheduler.h"
#include "engine/state_file.h"

namespace suri {

// Only its thread touches the scheduler and the pools. Others hand it tasks, which it runs between steps.
struct Engine::Worker {
  Worker(const Model& model, const Tokenizer& tokenizer, const ContextOptions& options,
         const DiskCacheOptions& disk_options)
      : vocabulary(tokenizer),
        context(model, options),
        scheduler(context),
        files(context),
        disk(disk_options.folder.empty()
                 ? nullptr
                 : std::make_unique<DiskCache>(disk_options, context, scheduler, files)),
        thread(&Worker::serve, this) {}

  ~Worker() {
    {
      const std::lock_guard lock(mutex);
      stopping = true;
    }
    posted.notify_one();
    thread.join();
  }

  // The task must not throw.
  void post(std::function<void()> task) {
    {
      const std::lock_guard lock(mutex);
      tasks.push_back(std::move(task));
    }
    posted.notify_one();
  }

  // Waits for a task, which may throw. Not through a future, which allocates as it is abandoned, and shares
  // the exception between the two threads through a count that ThreadSanitizer cannot see.
  template <class Task>
  auto call(Task task) {
    decltype(task()) result{};
    std::exception_ptr error;
    bool is_done = false;
    post([&] {
      try {
        result = task();
      } catch (...) {
        error = std::current_exception();
      }
      const std::lock_guard lock(mutex);
      is_done = true;
      called.notify_all();
    });
    std::unique_lock lock(mutex);
    called.wait(lock, [&] { return is_done; });
    if (error) std::rethrow_exception(error);
    return result;
  }

  Stream submit(Submission submission) {
    auto jobs = std::make_shared<decltype(submission.jobs)>(std::move(submission.jobs));
    post([this, jobs = std::move(jobs)] { scheduler.add(std::move(*jobs)); });
    return std::move(submission.stream);
  }

  void serve() {
    leave_signals_to_other_threads();
    if (disk) scheduler.before_start = [this](const PrefixQuery& prompt) { disk->prepare_for(prompt); };
    bool is_last_turn = false;
    for (std::vector<std::function<void()>> due; !is_last_turn; due.clear()) {
      {
        std::unique_lock lock(mutex);
        recent = scheduler.stats();
        posted.wait(lock,
                    [&] { return stopping || !tasks.empty() || !scheduler.idle() || has_files_to_write(); });
        due.swap(tasks);
        is_last_turn = stopping;
      }
      for (const auto& task : due) task();
      if (!is_last_turn) scheduler.step();
      if (scheduler.idle() && has_files_to_write()) disk->store_next([this] { return has_tasks(); });
    }
    while (has_files_to_write()) disk->store_next([] { return false; });
  }

  bool has_files_to_write() const { return disk && disk->has_work(); }

  bool has_tasks() {
    const std::lock_guard lock(mutex);
    return !tasks.empty();
  }

  const IndexedTokenizer vocabulary;
  Context context;
  Scheduler scheduler;
  StateFiles files;
  std::unique_ptr<DiskCache> disk;
  std::mutex mutex;
  bool stopping = false;
  SchedulerStats recent;
  std::condition_variable posted;
  std::condition_variable called;
  std::vector<std::function<void()>> tasks;
  std::thread thread;
};

Engine::Engine(const Model& model, const Tokenizer& tokenizer, const ContextOptions& options,
               const DiskCacheOptions& disk)
    : worker_(std::make_unique<Worker>(model, tokenizer, options, disk)) {}

Engine::~Engine() = default;

const Context& Engine::context() const { return worker_->context; }

Stream Engine::generate(Request request) {
  return worker_->submit(prepare_generation(worker_->context, worker_->vocabulary, std::move(request)));
}

Stream Engine::embed(EmbeddingRequest request) {
  return worker_->submit(prepare_embedding(worker_->context, std::move(request)));
}

std::shared_ptr<const Vision> Engine::vision() const {
  const std::shared_ptr<LoadedVision> loaded = worker_->context.vision();
  return loaded ? loaded->vision : nullptr;
}

void Engine::set_vision(std::shared_ptr<const Vision> vision, bool on_cpu) {
  worker_->call([&] {
    worker_->context.set_vision(std::move(vision), on_cpu);
    return true;
  });
}

int Engine::save_state(const std::string& path, std::span<const Token> prompt, const SaveOptions& options) {
  worker_->files.learn_model();
  return worker_->call([&] {
    Scheduler& scheduler = worker_->scheduler;
    const PrefixQuery query = worker_->context.query_for(prompt, options.adapters);
    const bool is_empty =
        prompt.empty() || (options.may_be_empty && scheduler.find_prefix(query).sequence == nullptr);
    Sequence sequence = is_empty ? worker_->context.new_sequence() : scheduler.fork_longest(query);
    if (options.most_tokens < sequence.size()) sequence.rewind(options.most_tokens);
    return worker_->files.save(sequence, path);
  });
}

std::vector<Token> Engine::load_state(const std::string& path) {
  worker_->files.learn_model();
  const auto load = [&] {
    Sequence sequence = worker_->files.load(path);
    const std::span<const Token> text = sequence.source().empty() ? sequence.tokens() : sequence.source();
    std::vector<Token> tokens(text.begin(), text.end());
    worker_->context.cached().insert(std::move(sequence));
    return tokens;
  };
  return worker_->call(load);
}

int Engine::forget(std::span<const Token> prompt) {
  return worker_->call([&] { return worker_->context.cached().erase(worker_->context.query_for(prompt)); });
}

SchedulerStats Engine::recent_stats() const {
  const std::lock_guard lock(worker_->mutex);
  return worker_->recent;
}

void Engine::clear_cache() {
  worker_->call([&] {
    worker_->context.cached().clear();
    return true;
  });
}

SchedulerStats Engine::stats() {
  return worker_->call([&] { return worker_->scheduler.stats(); });
}

}  // namespace suri
