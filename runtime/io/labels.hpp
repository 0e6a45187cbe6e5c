#pragma once

#include <functional>
#include <string>

namespace outcore {

/// The name of one row or column of a matrix.
struct Label {
  std::string name;
  std::string family;         ///< PLINK names a sample by its family too.
  bool needs_family = false;  ///< The names alone do not tell all the samples apart.

  [[nodiscard]] std::string text() const { return needs_family ? family + '_' + name : name; }
};

/// Gives the labels in their order, one at each call, so that they are never all in memory.
using LabelReader = std::function<Label()>;

/// Starts a reader at the first label. It is empty where there are no labels.
using Labels = std::function<LabelReader()>;

}  // namespace outcore
