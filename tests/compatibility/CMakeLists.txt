# Each release's folder may have a program that was written against its client library.
file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/releases releases/*)
foreach(release ${releases})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/releases/${release}/client.cc)
    add_executable(client_${release} releases/${release}/client.cc)
    fitd_target(client_${release})
    target_compile_options(client_${release} PRIVATE -O0)
    target_link_libraries(client_${release} PRIVATE fitd_client)
  endif()
  add_test(NAME compatible_with_${release}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py
                   $<TARGET_FILE_DIR:fitd> ${release})
endforeach()
