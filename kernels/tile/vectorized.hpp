#pragma once

/// Compiles a function for AVX-512 and AVX2 as well, and picks one when the program loads. For the few loops
/// whose speed decides whether the cores can keep a GPU fed.
/// Off under ThreadSanitizer, which has not started by the time of that choice.
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define OUTCORE_VECTORIZED
#elif __GNUC__ >= 12
#define OUTCORE_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define OUTCORE_VECTORIZED [[gnu::target_clones("avx512f", "avx2", "default")]]
#endif

/// Marks a lambda inside such a function, which would otherwise be compiled for the oldest processor alone.
#define OUTCORE_INLINED __attribute__((always_inline))
