#pragma once

// The whole C++ interface. docs/reference/cpp.md is its manual.

#include "outcore/algebra.hpp"
#include "outcore/error.hpp"
#include "outcore/runtime.hpp"
