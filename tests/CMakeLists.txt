find_package(GTest CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)

# fitd_test(NAME FOLDERS ... LIBRARIES ...): one program from every source below the folders.
function(fitd_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LIBRARIES" ${ARGN})
  fitd_sources(sources ${ARG_FOLDERS})
  add_executable(${name} ${sources})
  fitd_target(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test code is mostly assertion macros, which take far longer to optimize than to run.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

fitd_test(learners_test FOLDERS engine/base engine/math engine/learners
                        LIBRARIES fitd_learners hwy::hwy)
fitd_test(pipeline_test FOLDERS engine/table engine/features engine/pipeline engine/evaluation
                        LIBRARIES fitd_evaluation)
fitd_test(storage_test FOLDERS engine/store engine/registry engine/jobs LIBRARIES fitd_jobs)

find_program(FITD_CHROMIUM chromium)
fitd_test(report_test FOLDERS fitctl LIBRARIES fitctl_parts)
target_sources(report_test PRIVATE end_to_end/process.cc)
target_compile_definitions(
  report_test PRIVATE FITD_CHROMIUM="${FITD_CHROMIUM}"
                      FITD_INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/fitctl/inspector.html")

fitd_test(end_to_end_test FOLDERS end_to_end 
          LIBRARIES fitd_client fitd_services fitd_inference fitd_reflection fitd_base)
target_compile_definitions(end_to_end_test PRIVATE FITD_BIN_DIR="$<TARGET_FILE_DIR:fitd>"
                                                   FITD_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples"
                                                   FITD_CASES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cases")
add_dependencies(end_to_end_test fitd fitctl train_and_predict)

add_executable(reference_page tools/reference_page.cc)
fitd_target(reference_page)
target_link_libraries(reference_page PRIVATE fitd_pipeline)
add_test(NAME reference_page_is_current
         COMMAND sh -c [["$0" | diff -u "$1" - || ! echo "run scripts/update-reference"]]
                 $<TARGET_FILE:reference_page> ${PROJECT_SOURCE_DIR}/docs/reference.md)

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo $<TARGET_FILE_DIR:fitd>)

add_test(NAME client_examples
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/deployment/client-examples $<TARGET_FILE_DIR:fitd>)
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
  target_link_libraries(${name} PRIVATE fitd_learners fitd_table benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()

add_executable(predict_load tools/predict_load.cc)
fitd_target(predict_load)
target_link_libraries(predict_load PRIVATE fitd_client)
