#include "cli/open_mpi.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <list>
#include <set>

namespace suri::cli {
namespace {

bool is_several(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strtol(value, nullptr, 10) > 1;
}

// The interface of libmpi.so.40, which Open MPI has kept since version 3. A handle is a pointer, and a
// predefined one is the address of a symbol. An error ends the job.
class OpenMpi final : public Transport {
 public:
  OpenMpi() : library_(open_library()) {
    constexpr int kThreadSerialized = 2;
    int provided = 0;
    function<int*, char***, int, int*>("MPI_Init_thread")(nullptr, nullptr, kThreadSerialized, &provided);
    if (provided < kThreadSerialized)
      throw UnsupportedError("this Open MPI was built without support for threads");
    function<Handle, int*>("MPI_Comm_rank")(world_, &rank_);
    function<Handle, int*>("MPI_Comm_size")(world_, &size_);
  }
  OpenMpi(const OpenMpi&) = delete;
  OpenMpi& operator=(const OpenMpi&) = delete;
  ~OpenMpi() override { finalize_(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start_sending(Envelope envelope) override {
    auto& [held, request] = sending_.emplace_back(Transfer{std::move(envelope)});
    send_(held.message.data(), static_cast<int>(held.message.size()), byte_, held.rank, held.tag, world_,
          &request);
  }

  bool is_busy() override {
    sending_.remove_if([&](Transfer& transfer) { return is_done(transfer); });
    return !sending_.empty() || !receiving_.empty();
  }

  std::optional<Envelope> receive() override {
    start_receiving();
    std::set<int> unfinished;  // ranks whose later messages must wait
    for (auto transfer = receiving_.begin(); transfer != receiving_.end(); ++transfer) {
      if (unfinished.contains(transfer->envelope.rank) || !is_done(*transfer)) {
        unfinished.insert(transfer->envelope.rank);
        continue;
      }
      Envelope envelope = std::move(transfer->envelope);
      receiving_.erase(transfer);
      return envelope;
    }
    return std::nullopt;
  }

 private:
  using Handle = void*;

  template <class... Arguments>
  using Function = int (*)(Arguments...);

  struct Status {
    int source;
    int tag;
    std::array<uint64_t, 7> rest;
  };

  struct Transfer {
    Envelope envelope;
    Handle request = nullptr;
  };

  bool is_done(Transfer& transfer) const {
    int has_ended = 0;
    test_(&transfer.request, &has_ended, nullptr);
    return has_ended != 0;
  }

  void start_receiving() {
    constexpr int kAny = -1;
    Status status{};
    int has_one = 0;
    // A probe that finds nothing moves the transfers on, and only the next sees what that has brought.
    for (int tries = 0; tries < 2 && has_one == 0; ++tries) probe_(kAny, kAny, world_, &has_one, &status);
    if (has_one == 0) return;
    int count = 0;
    count_(&status, byte_, &count);
    auto& [held, request] = receiving_.emplace_back(Transfer{{status.source, status.tag, Message(count)}});
    receive_(held.message.data(), count, byte_, held.rank, held.tag, world_, &request);
  }

  static void* open_library() {
    void* library = nullptr;
    for (const char* name : {"libmpi.so.40", "libmpi.40.dylib"}) {
      if (library == nullptr) library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);  // its plugins need its symbols
    }
    if (library == nullptr)
      throw IoError(
          "suri was started as one of several ranks, but Open MPI's libmpi.so.40 is not on the library path");
    return library;
  }

  void* symbol(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr)
      throw UnsupportedError("libmpi.so.40 has no {}; only Open MPI is supported", name);
    return address;
  }

  template <class... Arguments>
  Function<Arguments...> function(const char* name) const {
    return reinterpret_cast<Function<Arguments...>>(symbol(name));
  }

  template <class... Arguments>
  struct Call {
    Call(const OpenMpi* mpi, const char* name) : address(mpi->function<Arguments...>(name)) {}
    void operator()(Arguments... arguments) const { address(arguments...); }

    Function<Arguments...> address;
  };

  void* library_;
  Handle world_ = symbol("ompi_mpi_comm_world");
  Handle byte_ = symbol("ompi_mpi_byte");
  Call<const void*, int, Handle, int, int, Handle, Handle*> send_{this, "MPI_Isend"};
  Call<Handle*, int*, Status*> test_{this, "MPI_Test"};
  Call<int, int, Handle, int*, Status*> probe_{this, "MPI_Iprobe"};
  Call<const Status*, Handle, int*> count_{this, "MPI_Get_count"};
  Call<void*, int, Handle, int, int, Handle, Handle*> receive_{this, "MPI_Irecv"};
  Call<> finalize_{this, "MPI_Finalize"};
  int rank_ = 0;
  int size_ = 1;
  std::list<Transfer> sending_;
  std::list<Transfer> receiving_;
};

}  // namespace

// Without PMIx, Slurm's tasks are separate jobs.
std::unique_ptr<Transport> join_mpi_job() {
  const bool is_launched = is_several("OMPI_COMM_WORLD_SIZE") ||
                           (is_several("SLURM_STEP_NUM_TASKS") && std::getenv("PMIX_RANK") != nullptr);
  return is_launched ? std::make_unique<OpenMpi>() : nullptr;
}

}  // namespace suri::cli
