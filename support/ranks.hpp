#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "outcore/types.hpp"
#include "support/cancellation.hpp"

namespace outcore {

/// Another rank has failed. It is no Error, so that nothing but Ranks::together() takes it for one.
struct PeerFailure : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "another rank has failed"; }
};

/// The processes that run one program together; this class itself stands for a single one.
///
/// All must make the same collective calls in the same order, inside together(). A rank that throws leaves
/// that order, and the others then get a PeerFailure from their next collective call or check().
class Ranks : public FailureWatch {
 public:
  /// These count the ranks that share a resource with this one, itself included.
  struct Neighbours {
    int on_node = 1;
    int on_cores = 1;  ///< These ranks' CPU masks meet its own.
  };

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() override = default;

  static const Ranks& alone();

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] bool is_first() const { return index_ == 0; }
  [[nodiscard]] const Neighbours& neighbours() const { return neighbours_; }
  [[nodiscard]] bool has_one_node() const { return neighbours_.on_node == count_; }
  /// Returns this rank's part of the indices below `end`.
  [[nodiscard]] Range part_of(Index end) const {
    return {end * index_ / count_, end * (index_ + 1) / count_};
  }

  // All ranks must make each of the remaining calls together.

  /// Runs `body`. If that throws on any rank, this throws the same Error on all.
  void together(const std::function<void()>& body) const;

  /// Returns each rank's text.
  [[nodiscard]] virtual std::vector<std::string> gather(std::string_view own) const {
    return {std::string(own)};
  }
  void barrier() const { std::ignore = gather({}); }
  [[nodiscard]] std::string from_first(std::string_view own) const {
    return gather(is_first() ? own : "").front();
  }
  [[nodiscard]] bool any(bool own) const;

  /// Returns all ranks' values, one rank after the other.
  template <class T>
  [[nodiscard]] std::vector<T> join(const std::vector<T>& own) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all;
    for (const std::string& bytes :
         gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T)})) {
      if (bytes.empty()) continue;
      const std::size_t count = bytes.size() / sizeof(T);
      all.resize(all.size() + count);
      std::memcpy(static_cast<void*>(&all[all.size() - count]), bytes.data(), count * sizeof(T));
    }
    return all;
  }

  /// Adds the ranks' values modulo 2⁶⁴.
  [[nodiscard]] std::uint64_t sum(std::uint64_t own) const;

 protected:
  /// Gathers among ranks that have left the common order, and gives the others a PeerFailure.
  [[nodiscard]] virtual std::vector<std::string> gather_failures(std::string_view own) const {
    return {std::string(own)};
  }

  void set_place(int index, int count) {
    index_ = index;
    count_ = count;
  }
  void set_neighbours(Neighbours neighbours) { neighbours_ = neighbours; }

 private:
  [[nodiscard]] Error agree_on(const std::optional<Error>& own) const;

  int count_ = 1;
  int index_ = 0;
  Neighbours neighbours_;
};

}  // namespace outcore
