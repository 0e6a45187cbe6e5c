#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace simulated {

/// A CUDA stream: a thread that runs calls in order, some time after they were made.
class Stream {
 public:
  explicit Stream(int gpu) : gpu_(gpu) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() {
    push({});
    thread_.join();
  }

  [[nodiscard]] int gpu() const { return gpu_; }

  /// The null stream runs a call at once.
  static void enqueue(void* stream, const std::function<void()>& call) {
    stream == nullptr ? call() : static_cast<Stream*>(stream)->push(call);
  }

 private:
  void push(std::function<void()> call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(std::move(call));
    arrived_.notify_one();
  }

  std::function<void()> pop() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !calls_.empty(); });
    std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    return call;
  }

  int gpu_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::function<void()>> calls_;
  std::thread thread_{[this] {
    while (const auto call = pop()) call();
  }};
};

}  // namespace simulated
