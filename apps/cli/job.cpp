#include "cli/job.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/open_mpi.h"

namespace suri::cli {
namespace {

RankOptions& met_ranks() {
  static RankOptions ranks;
  return ranks;
}

// Without ending MPI, which would wait for the others. The launcher then ends them.
[[noreturn]] void abandon_job(int rank, std::string_view reason, std::chrono::milliseconds delay = {}) {
  fmt::print(stderr, "suri: rank {}: {}\n", rank, reason);
  std::this_thread::sleep_for(delay);
  std::_Exit(1);
}

}  // namespace

const RankOptions& ranks_of_job() { return met_ranks(); }

int run_as_rank(const std::function<int()>& command) {
  std::unique_ptr<Transport> transport = join_mpi_job();
  if (!transport) return command();
  const int rank = transport->rank();
  // The delay lets a server tell its clients.
  const auto on_failure = [rank](const std::string& reason) {
    abandon_job(rank, reason, std::chrono::seconds(1));
  };
  const auto messenger =
      std::make_shared<Messenger>(std::move(transport), MessengerOptions{.on_failure = on_failure});
  try {
    if (rank > 0) {
      // A launcher signals every rank, and rank 0 needs the others to finish its requests and save its cache.
      for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);
      serve_rank(*messenger, SURI_VERSION);
      return 0;
    }
    met_ranks() = meet_ranks(messenger, SURI_VERSION);
  } catch (const std::exception& error) {
    abandon_job(rank, error.what());
  }
  const int status = command();
  met_ranks() = {};
  end_ranks(*messenger);
  return status;
}

}  // namespace suri::cli
