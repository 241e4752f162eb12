#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "backends/remote/message.h"

namespace suri {

struct Envelope {
  int rank = 0;  // the other one
  int tag = 0;
  Message message;
};

// What MPI does. Messages between two ranks arrive in order. One thread at a time calls it, and no call waits
// for another rank, which may hang in the middle of a message.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void start_sending(Envelope envelope) = 0;
  virtual bool is_busy() = 0;  // with a message in either direction; also moves those on
  virtual std::optional<Envelope> receive() = 0;
};

struct MessengerOptions {
  std::chrono::milliseconds patience = std::chrono::seconds(30);  // with a rank that gives no sign of life
  std::function<void(const std::string& reason)> on_failure;      // on the messenger's thread
};

// Sends and receives on a thread of its own, so that values travel while a rank computes. That thread sleeps
// between looks, the longer the quieter it is, since a wait in MPI keeps a core busy. Any thread may call it.
class Messenger {
 public:
  explicit Messenger(std::unique_ptr<Transport> transport, MessengerOptions options = {});
  ~Messenger();  // waits until all is sent

  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }

  // Tags are positive. `receive` waits, and throws DeviceLostError once a rank has failed.
  void send(int rank, int tag, Message message);
  MessageReader receive(int rank, int tag);

  // Ends all traffic, as the silence of a rank does.
  void give_up(const std::string& reason);

 private:
  using Clock = std::chrono::steady_clock;

  void serve();
  bool exchange();
  void watch_for_silence();

  std::unique_ptr<Transport> transport_;
  MessengerOptions options_;
  std::vector<Clock::time_point> last_heard_;
  Clock::time_point last_greeting_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_mail_;
  std::vector<Envelope> outbox_;
  std::map<std::pair<int, int>, std::deque<Message>> inbox_;  // by rank and tag
  std::string failure_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace suri
