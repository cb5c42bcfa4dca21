# fitd-rank, which is built where MPI is found. Nothing else links to MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "MPI was not found, so no fit can use several machines")
  return()
endif()

add_executable(fitd-rank main.cc)
fitd_target(fitd-rank)
target_link_libraries(fitd-rank PRIVATE fitd_jobs MPI::MPI_CXX)
add_dependencies(fitd fitd-rank)
install(TARGETS fitd-rank COMPONENT mpi)
