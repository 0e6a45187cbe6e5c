#include "support/ranks.hpp"

#include <algorithm>
#include <numeric>

#include "support/fail.hpp"

namespace outcore {

const Ranks& Ranks::alone() {
  static const Ranks one;
  return one;
}

bool Ranks::any(bool own) const {
  const std::vector<std::string> all = gather(own ? "y" : "");
  return std::count(all.begin(), all.end(), "y") > 0;
}

std::uint64_t Ranks::sum(std::uint64_t own) const {
  const std::vector<std::uint64_t> all = join(std::vector{own});
  return std::accumulate(all.begin(), all.end(), std::uint64_t{0});
}

// With a barrier at each end, all ranks are in the same call when one of them fails.
void Ranks::together(const std::function<void()>& body) const {
  if (count_ == 1) return body();
  barrier();
  try {
    body();
    barrier();
  } catch (const PeerFailure&) {
    throw agree_on(std::nullopt);
  } catch (const Error& own) {
    const Error common = agree_on(own);
    if (common.kind() == own.kind() && std::string_view(common.what()) == own.what()) throw;
    throw Error(common);
  } catch (const std::bad_alloc&) {
    throw agree_on(Error(ErrorKind::resources, "out of host memory: lower " OPTION("host_memory")));
  } catch (const std::exception& own) {
    throw agree_on(Error(ErrorKind::internal, own.what()));
  } catch (...) {
    throw agree_on(Error(ErrorKind::internal, "a callback threw what is no std::exception"));
  }
}

// All ranks get the error of the lowest rank that has one of its own.
Error Ranks::agree_on(const std::optional<Error>& own) const {
  const std::vector<std::string> all =
      gather_failures(own ? static_cast<char>(own->kind()) + std::string(own->what()) : "");
  const auto found =
      std::find_if(all.begin(), all.end(), [](const std::string& text) { return !text.empty(); });
  if (found == all.end()) return {ErrorKind::internal, "the ranks have lost step"};
  const auto kind = static_cast<ErrorKind>(found->front());
  const bool place_matters =
      found != all.begin() && kind != ErrorKind::numerical && kind != ErrorKind::cancelled;
  return {kind, (place_matters ? fmt::format("rank {}: ", found - all.begin()) : "") + found->substr(1)};
}

}  // namespace outcore
