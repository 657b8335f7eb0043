! Prints a Plackett-Luce partial order. Build it with:
!
!     CSRC=$(python -c "import lrabstain; print(lrabstain.get_include())")
!     make -f "$CSRC/Makefile" && gfortran in_fortran.f90 liblrabstain.a
program in_fortran
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function lr_plackett_luce_partial_order(n, m, weights, q, relation) bind(c)
      import
      integer(c_int64_t), value :: n, m
      real(c_double), intent(in) :: weights(m, n)
      real(c_double), value :: q
      integer(c_int8_t), intent(out) :: relation(m, m, n)
    end function
  end interface

  integer(c_int64_t), parameter :: n = 1, m = 4
  real(c_double) :: weights(m, n)
  integer(c_int8_t) :: relation(m, m, n)
  integer(c_int64_t) :: i, j

  weights(:, 1) = [9.0d0, 2.0d0, 1.9d0, 0.1d0]
  if (lr_plackett_luce_partial_order(n, m, weights, 0.75d0, relation) /= 0) error stop
  ! Fortran's axes run the other way: relation(j, i, row) says that i precedes j.
  do i = 1, m
    do j = 1, m
      if (relation(j, i, 1) /= 0) print '(i0, " > ", i0)', i, j
    end do
  end do
end program
