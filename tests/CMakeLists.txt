find_package(GTest CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Python3 REQUIRED)

# A library of helpers for tests.
function(fitd_test_support name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  fitd_target(${name})
  target_link_libraries(${name} PUBLIC ${ARG_LIBRARIES} GTest::gmock)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

# fitd_service_test(NAME PROGRAMS COMMAND...): a test that is skipped without those programs.
function(fitd_service_test name programs)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-services ${programs} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# fitd_test(NAME FOLDERS ... LIBRARIES ... [NEEDS PROGRAMS [WRAPPER SCRIPT]]): one program from
# every source below the folders.
function(fitd_test name)
  cmake_parse_arguments(ARG "" "NEEDS;WRAPPER" "FOLDERS;LIBRARIES" ${ARGN})
  fitd_sources(sources ${ARG_FOLDERS})
  add_executable(${name} ${sources})
  fitd_target(${name})
  fitd_join_sources(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test code is mostly assertion macros, which take far longer to optimize than to run.
  target_compile_options(${name} PRIVATE -O0)
  if(ARG_NEEDS)
    fitd_service_test(${name} ${ARG_NEEDS} ${ARG_WRAPPER} $<TARGET_FILE:${name}> --gtest_brief=1)
  else()
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  endif()
endfunction()

fitd_test_support(test_processes SOURCES support/process.cc support/services.cc LIBRARIES fitd_store)
fitd_test_support(test_server SOURCES support/server_fixture.cc support/http.cc
                              LIBRARIES test_processes fitd_client)
target_compile_definitions(test_server PUBLIC FITD_BIN_DIR="$<TARGET_FILE_DIR:fitd>"
                                              FITD_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples")

fitd_test(learners_test FOLDERS engine/base engine/math engine/learners
                        LIBRARIES fitd_learners hwy::hwy)
fitd_test(pipeline_test FOLDERS engine/table engine/features engine/runtime engine/training
                                engine/evaluation engine/search engine/interop
                        LIBRARIES fitd_search fitd_interop fitd_monitoring)
target_compile_definitions(pipeline_test PRIVATE FITD_IMPORTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/imports"
                                                 FITD_ARROW_FILES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/arrow_files")
if(TARGET fitd-arrow)
  add_dependencies(pipeline_test fitd-arrow)
endif()
fitd_test(embedded_test FOLDERS embedded LIBRARIES fitd_embedded fitd_search fitd_monitoring)
fitd_test(storage_test FOLDERS engine/store engine/registry engine/jobs
                       LIBRARIES fitd_jobs fitd_monitoring test_processes)
fitd_service_test(shared_storage_test postgres,weed
                  env FITD_TEST_SHARED=1 $<TARGET_FILE:storage_test> --gtest_brief=1)

fitd_test(report_test FOLDERS fitctl LIBRARIES fitctl_parts test_processes)

fitd_test(end_to_end_test FOLDERS end_to_end
          LIBRARIES test_server fitd_services fitd_inference fitd_reflection)
target_compile_definitions(end_to_end_test PRIVATE FITD_CASES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cases")
add_dependencies(end_to_end_test fitd fitctl train_and_predict)

fitd_test(cluster_test FOLDERS cluster LIBRARIES test_server NEEDS postgres,weed)
add_dependencies(cluster_test fitd fitctl)
if(TARGET fitd-rank)
  fitd_test(machines_test FOLDERS machines LIBRARIES test_server NEEDS mpirun,weed
                          WRAPPER ${CMAKE_CURRENT_SOURCE_DIR}/machines/with-hosts)
  add_dependencies(machines_test fitd fitctl)
endif()
fitd_service_test(chart helm,kubectl,kube-apiserver,etcd,docker-compose
                  ${CMAKE_CURRENT_SOURCE_DIR}/deployment/chart $<TARGET_FILE_DIR:fitd>)
fitd_service_test(alerts_and_dashboard promtool env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/compatibility
                  python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/deployment/monitoring.py $<TARGET_FILE_DIR:fitd>)

# The sanitizers' run-time would have to be loaded before Python.
if(NOT FITD_SANITIZE)
  fitd_service_test(python pytest env FITD_BIN=$<TARGET_FILE_DIR:fitd> PYTHONDONTWRITEBYTECODE=1
                    pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
endif()

add_test(NAME console COMMAND sh -c "./install-tools && npm test --silent"
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/server/console)
set_tests_properties(console PROPERTIES ENVIRONMENT FITD_BIN=$<TARGET_FILE_DIR:fitd> PROCESSORS 2)

fitd_sources(sources tools/reference)
add_executable(reference ${sources})
fitd_target(reference)
fitd_join_sources(reference)
target_compile_options(reference PRIVATE -O0)
target_link_libraries(reference PRIVATE fitd_training fitd_store fitctl_parts fitd_described_api)
add_test(NAME reference_is_current
         COMMAND ${PROJECT_SOURCE_DIR}/scripts/update-reference --check $<TARGET_FILE_DIR:fitd>)

add_subdirectory(compatibility)

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo $<TARGET_FILE_DIR:fitd>)

add_subdirectory(manual)

# A sanitized library needs its run-time, which another project would not link.
if(NOT FITD_SANITIZE)
  add_test(NAME packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/deployment/packages ${PROJECT_BINARY_DIR})
endif()

add_subdirectory(fuzz)

# One program for each file in benchmarks/, built by `--target benchmarks`.
fitd_sources(benchmark_sources benchmarks)
add_custom_target(benchmarks)
foreach(source ${benchmark_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  fitd_target(${name})
  target_link_libraries(${name} PRIVATE fitd_search fitd_monitoring fitd_numerics benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()

add_executable(predict_load tools/predict_load.cc)
fitd_target(predict_load)
target_link_libraries(predict_load PRIVATE fitd_client)

add_executable(time_embedded tools/time_embedded.cc)
fitd_target(time_embedded)
target_link_libraries(time_embedded PRIVATE fitd_embedded)

foreach(tool serial_share portfolio_trials)
  add_executable(${tool} tools/${tool}.cc)
  fitd_target(${tool})
  target_link_libraries(${tool} PRIVATE fitd_search)
endforeach()
