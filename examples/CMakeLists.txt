add_executable(train_and_predict EXCLUDE_FROM_ALL train_and_predict.cc)
fitd_target(train_and_predict)
target_link_libraries(train_and_predict PRIVATE fitd_client)

add_executable(score_row score_row.c)
target_compile_options(score_row PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${FITD_WERROR}>:-Werror>)
target_link_libraries(score_row PRIVATE fitd::runtime)
set_target_properties(score_row PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers' run-time.
