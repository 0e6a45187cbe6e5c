// For LD_PRELOAD: makes every tile's checksum free, so that a run can be timed without them.

#include <xxhash.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
XXH64_hash_t XXH3_64bits_withSeed(const void* /*data*/, size_t /*bytes*/, XXH64_hash_t /*seed*/) { return 0; }
