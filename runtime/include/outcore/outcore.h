#pragma once

/* The C interface, for C, Fortran, Julia and whatever else can call C. docs/reference/c.md is its manual.
 * It has opaque handles and plain numbers only, so that a foreign declaration needs no struct. */

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */

#include <stdint.h>

#include "outcore/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct outcore_runtime outcore_runtime;
typedef struct outcore_matrix outcore_matrix;
typedef struct outcore_options outcore_options;

/* The statuses that functions return. They are the command line's. */
enum {
  OUTCORE_OK = 0,
  OUTCORE_INTERNAL_ERROR = 1,
  OUTCORE_USAGE_ERROR = 2,
  OUTCORE_INPUT_ERROR = 3,
  OUTCORE_NUMERICAL_ERROR = 4,
  OUTCORE_RESOURCE_ERROR = 5,
  OUTCORE_CANCELLED = 130
};

/* Element types. Results and callbacks have one of the first four. */
enum {
  OUTCORE_F32,
  OUTCORE_F64,
  OUTCORE_C64,
  OUTCORE_C128,
  OUTCORE_F16,
  OUTCORE_BF16,
  OUTCORE_I8,
  OUTCORE_I16,
  OUTCORE_I32,
  OUTCORE_I64,
  OUTCORE_U8,
  OUTCORE_U16,
  OUTCORE_U32,
  OUTCORE_U64,
  OUTCORE_BOOL
};

enum {
  OUTCORE_HOST = -1,  /* for `gpu`: the buffer is in RAM */
  OUTCORE_VECTOR = -1 /* for `cols`: the matrix is one-dimensional */
};

/* Fills a column-major block, whose columns are `ld` elements apart. Several threads call it at once.
 * Any other result than 0 ends the run with OUTCORE_INPUT_ERROR. */
typedef int (*outcore_fill)(void* user, void* data, int64_t first_row, int64_t first_col, int64_t rows,
                            int64_t cols, int64_t ld);

/* Called on the thread of outcore_run(). Any other result than 0 ends the run with OUTCORE_CANCELLED. */
typedef int (*outcore_progress)(void* user, double fraction, const char* stage);

OUTCORE_API const char* outcore_version(void);
/* The message of this thread's last failure, valid until its next one. */
OUTCORE_API const char* outcore_last_error(void);

/* Options have a batch file's keys. Wherever options are taken, NULL stands for none. */
OUTCORE_API int outcore_options_create(outcore_options** options);
OUTCORE_API int outcore_options_set(outcore_options* options, const char* key, const char* value);
/* An input such as "metric", or a buffer for a result such as "output" or "vectors". For a result, NULL has
 * the runtime hold it. The matrix must outlive the runs that use it. */
OUTCORE_API int outcore_options_set_input(outcore_options* options, const char* key,
                                          const outcore_matrix* matrix);
OUTCORE_API int outcore_options_set_output(outcore_options* options, const char* key,
                                           const outcore_matrix* buffer);
OUTCORE_API int outcore_options_set_progress(outcore_options* options, outcore_progress progress, void* user);
/* From any thread: stops the runs that use these options, now or later. */
OUTCORE_API void outcore_options_cancel(outcore_options* options);
OUTCORE_API void outcore_options_destroy(outcore_options* options);

/* The keys are gpu_memory, host_memory, scratch, gpus, cpus, tile and keep_on_gpu. */
OUTCORE_API int outcore_runtime_create(const outcore_options* limits, outcore_runtime** runtime);
/* outcore_runtime_create_mpi() of <outcore/outcore_mpi.h>, for a communicator as Fortran names it. */
OUTCORE_API int outcore_runtime_create_fortran(int communicator, const outcore_options* limits,
                                               outcore_runtime** runtime);
OUTCORE_API void outcore_runtime_destroy(outcore_runtime* runtime);

OUTCORE_API int outcore_matrix_open(const char* name, const outcore_options* file_options,
                                    outcore_matrix** matrix);
/* Nothing is copied. The strides count elements: 1 and the leading dimension for Fortran's order. */
OUTCORE_API int outcore_matrix_from_buffer(void* data, int type, int64_t rows, int64_t cols,
                                           int64_t row_stride, int64_t col_stride, int gpu,
                                           outcore_matrix** matrix);
/* Says that the work on a GPU buffer is queued on this cudaStream_t. A run then waits for that stream, and
 * not for the whole GPU. */
OUTCORE_API int outcore_matrix_set_stream(outcore_matrix* buffer, void* stream);
OUTCORE_API int outcore_matrix_from_callback(outcore_fill fill, void* user, int type, int64_t rows,
                                             int64_t cols, int is_hermitian, outcore_matrix** matrix);
/* For entries that are stored in chunks, of which a part costs as much as the whole. `fill` is asked for
 * whole chunks, once, and the matrix is copied to scratch. */
OUTCORE_API int outcore_matrix_from_chunks(outcore_fill fill, void* user, int type, int64_t rows,
                                           int64_t cols, int64_t chunk_rows, int64_t chunk_cols,
                                           outcore_matrix** matrix);
/* Any of the three may be NULL. */
OUTCORE_API int outcore_matrix_describe(const outcore_matrix* matrix, int64_t* rows, int64_t* cols,
                                        int* type);
/* The JSON report of the run whose result it is, valid as long as the matrix; or NULL. */
OUTCORE_API const char* outcore_matrix_report(const outcore_matrix* matrix);
/* Warning number `index`, from 0, or NULL past the last. A file's warnings are doubts about how it is read,
 * and a result's are those of its report. The text is valid as long as the matrix. */
OUTCORE_API const char* outcore_matrix_warning(const outcore_matrix* matrix, int index);
/* A number from a result's report, by a path such as "result/logdet" or "peak/host". */
OUTCORE_API int outcore_matrix_figure(const outcore_matrix* matrix, const char* path, double* value);
OUTCORE_API void outcore_matrix_destroy(outcore_matrix* matrix);

/* Runs a command, such as "solve". `results` receives new handles, the main result first, and NULL where the
 * command has no more. Inputs are not changed, unless a result's buffer is theirs. */
OUTCORE_API int outcore_run(outcore_runtime* runtime, const char* command, outcore_matrix* const* inputs,
                            int input_count, const outcore_options* options, outcore_matrix** results,
                            int result_count);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */
