! The eigenvalues of a Fortran array, through the C interface.
program eigenvalues
  use iso_c_binding
  implicit none

  integer(c_int), parameter :: f64 = 1, host = -1
  integer(c_int64_t), parameter :: n = 2, one = 1, vector = -1
  real(c_double), target :: a(n, n) = reshape([2, 1, 1, 2], [n, n]), w(n)
  type(c_ptr) :: runtime, options, inputs(1), output

  interface
    integer(c_int) function outcore_runtime_create(limits, runtime) bind(c)
      import
      type(c_ptr), value :: limits
      type(c_ptr) :: runtime
    end function
    integer(c_int) function outcore_options_create(options) bind(c)
      import
      type(c_ptr) :: options
    end function
    integer(c_int) function outcore_options_set_output(options, key, buffer) bind(c)
      import
      type(c_ptr), value :: options, buffer
      character(c_char) :: key(*)
    end function
    integer(c_int) function outcore_matrix_from_buffer(data, type, rows, cols, down, across, gpu, matrix) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int), value :: type, gpu
      integer(c_int64_t), value :: rows, cols, down, across
      type(c_ptr) :: matrix
    end function
    integer(c_int) function outcore_run(runtime, command, inputs, count, options, results, result_count) bind(c)
      import
      type(c_ptr), value :: runtime, options, results
      character(c_char) :: command(*)
      type(c_ptr) :: inputs(*)
      integer(c_int), value :: count, result_count
    end function
  end interface

  if (outcore_runtime_create(c_null_ptr, runtime) /= 0) error stop
  if (outcore_matrix_from_buffer(c_loc(a), f64, n, n, one, n, host, inputs(1)) /= 0) error stop
  if (outcore_matrix_from_buffer(c_loc(w), f64, n, vector, one, n, host, output) /= 0) error stop
  if (outcore_options_create(options) /= 0) error stop
  if (outcore_options_set_output(options, "output"//c_null_char, output) /= 0) error stop
  if (outcore_run(runtime, "eigh"//c_null_char, inputs, 1, options, c_null_ptr, 0) /= 0) error stop
  print "(2f6.2)", w
end program
