set(python ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/compatibility
           $<TARGET_FILE:Python3::Interpreter> -B)
add_test(NAME manual_is_consistent
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/consistency.py $<TARGET_FILE_DIR:fitd>)

file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md)
# Its program would need the sanitizers' run-time.
if(FITD_SANITIZE OR FITD_COVERAGE)
  list(REMOVE_ITEM pages docs/tutorial.md)
endif()
add_test(NAME manual_commands_run
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/commands.py $<TARGET_FILE_DIR:fitd>
                 README.md examples/README.md ${pages})
