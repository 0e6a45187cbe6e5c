/* Solves a system over all ranks: mpirun -n 4 solve_on_ranks. Each rank makes only the tiles that it holds.
 */

#include <math.h>
#include <outcore/outcore_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { order = 1500 };

/* The identity plus a matrix of ones. */
static int fill(void* user, void* data, int64_t first_row, int64_t first_col, int64_t rows, int64_t cols,
                int64_t ld) {
  (void)user;
  for (int64_t j = 0; j < cols; ++j) {
    for (int64_t i = 0; i < rows; ++i) ((double*)data)[i + j * ld] = first_row + i == first_col + j ? 2 : 1;
  }
  return 0;
}

static void check(int status) {
  if (status == OUTCORE_OK) return;
  fprintf(stderr, "%s\n", outcore_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

int main(void) {
  int threads = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threads);
  static double b[order];
  static double x[order];
  for (int i = 0; i < order; ++i) b[i] = order + 1;

  outcore_runtime* runtime = NULL;
  outcore_matrix* inputs[2] = {NULL, NULL};
  outcore_matrix* solution = NULL;
  outcore_options* options = NULL;
  check(outcore_runtime_create_mpi(MPI_COMM_WORLD, NULL, &runtime));
  check(outcore_matrix_from_callback(fill, NULL, OUTCORE_F64, order, order, 1, &inputs[0]));
  check(
      outcore_matrix_from_buffer(b, OUTCORE_F64, order, OUTCORE_VECTOR, 1, order, OUTCORE_HOST, &inputs[1]));
  check(outcore_matrix_from_buffer(x, OUTCORE_F64, order, OUTCORE_VECTOR, 1, order, OUTCORE_HOST, &solution));
  check(outcore_options_create(&options));
  check(outcore_options_set(options, "assume", "spd"));
  check(outcore_options_set_output(options, "output", solution));
  check(outcore_run(runtime, "solve", inputs, 2, options, NULL, 0));

  /* Every rank has all of x. */
  int wrong = 0;
  for (int i = 0; i < order; ++i) wrong += !(fabs(x[i] - 1) < 1e-9);
  printf("%d of %d entries are wrong\n", wrong, order);

  outcore_options_destroy(options);
  outcore_matrix_destroy(solution);
  outcore_matrix_destroy(inputs[0]);
  outcore_matrix_destroy(inputs[1]);
  outcore_runtime_destroy(runtime);
  MPI_Finalize();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
