/* Solves a positive definite system in the caller's buffers. */

#include <outcore/outcore.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
  if (status == OUTCORE_OK) return;
  fprintf(stderr, "%s\n", outcore_last_error());
  exit(status);
}

int main(void) {
  double a[] = {4, 1, 1, 3};
  double b[] = {6, 7};
  outcore_runtime* runtime = NULL;
  outcore_options* options = NULL;
  outcore_matrix* inputs[] = {NULL, NULL};
  outcore_matrix* result = NULL;
  double logdet = 0;

  check(outcore_runtime_create(NULL, &runtime));
  check(outcore_matrix_from_buffer(a, OUTCORE_F64, 2, 2, 1, 2, OUTCORE_HOST, &inputs[0]));
  check(outcore_matrix_from_buffer(b, OUTCORE_F64, 2, OUTCORE_VECTOR, 1, 0, OUTCORE_HOST, &inputs[1]));
  check(outcore_options_create(&options));
  check(outcore_options_set(options, "assume", "spd"));
  check(outcore_options_set_output(options, "output", inputs[1])); /* x replaces b */
  check(outcore_run(runtime, "solve", inputs, 2, options, &result, 1));
  check(outcore_matrix_figure(result, "result/logdet", &logdet));
  printf("x = %g %g, log det = %g\n", b[0], b[1], logdet);

  outcore_matrix_destroy(result);
  outcore_matrix_destroy(inputs[1]);
  outcore_matrix_destroy(inputs[0]);
  outcore_options_destroy(options);
  outcore_runtime_destroy(runtime);
  return 0;
}
