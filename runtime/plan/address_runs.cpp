#include "plan/address_runs.hpp"

namespace outcore {

void AddressRuns::add(Range range) {
  if (const auto next = firsts_.upper_bound(range.end); next != firsts_.end() && next->second == range.end) {
    range.end = next->first;
    erase({next->second, next->first});
  }
  if (const Range before = ending_at(range.first); before.size() > 0) {
    range.first = before.first;
    erase(before);
  }
  insert(range);
}

void AddressRuns::remove(Range range) {
  const Range run = around(range.first);
  erase(run);
  insert({run.first, range.first});
  insert({range.end, run.end});
}

Range AddressRuns::around(Bytes address) const {
  const auto& [end, first] = *firsts_.upper_bound(address);
  return {first, end};
}

Range AddressRuns::ending_at(Bytes end) const {
  const auto found = firsts_.find(end);
  return {found == firsts_.end() ? end : found->second, end};
}

void AddressRuns::insert(Range run) {
  if (run.size() == 0) return;
  firsts_.emplace(run.end, run.first);
  by_length_.emplace(run.size(), run.first);
}

void AddressRuns::erase(Range run) {
  firsts_.erase(run.end);
  by_length_.erase({run.size(), run.first});
}

}  // namespace outcore
