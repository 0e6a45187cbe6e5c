#pragma once

/* Marks what the shared library exports. */
#define OUTCORE_API __attribute__((visibility("default")))
