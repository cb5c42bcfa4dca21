# libfitd_runtime, the embedded runtime.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fitd_embedded SHARED ${sources})
add_library(fitd::runtime ALIAS fitd_embedded)
fitd_join_sources(fitd_embedded)
set_target_properties(
  fitd_embedded PROPERTIES OUTPUT_NAME fitd_runtime EXPORT_NAME runtime VERSION ${PROJECT_VERSION} SOVERSION 1
                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_VISIBILITY_PRESET hidden
                           LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(fitd_embedded PUBLIC $<BUILD_INTERFACE:${FITD_RUNTIME_HEADERS}>
                                         PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fitd_embedded PRIVATE ${FITD_WARNINGS} ${FITD_ARCH_FLAGS})
target_compile_definitions(fitd_embedded PRIVATE FITD_VERSION="${PROJECT_VERSION}")
# It is never unloaded, since threads that have used it still have its thread-local memory to free.
target_link_options(fitd_embedded PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                          LINKER:-z,nodelete $<$<BOOL:${FITD_COVERAGE}>:--coverage>)
# A sanitizer's symbols come from the program.
if(NOT FITD_SANITIZE)
  target_link_options(fitd_embedded PRIVATE LINKER:-z,defs)
endif()

# Abseil's static libraries, which the layers' targets would bring, cannot go into a shared one.
foreach(layer runtime learners features table math base)
  target_link_libraries(fitd_embedded PRIVATE $<TARGET_FILE:fitd_${layer}>)
  add_dependencies(fitd_embedded fitd_${layer})
endforeach()
pkg_check_modules(shared_absl REQUIRED absl_statusor absl_flat_hash_map absl_cord)
target_link_libraries(fitd_embedded PRIVATE ${shared_absl_LIBRARIES} fmt::fmt hwy::hwy hwy::hwy_contrib PkgConfig::regex
                                            PkgConfig::utf8proc simdjson::simdjson TBB::tbb ZLIB::ZLIB ${FITD_STEMMER})

install(TARGETS fitd_embedded EXPORT fitd-runtime-targets LIBRARY COMPONENT runtime
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/fitd TYPE INCLUDE COMPONENT runtime)
file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(fitd-runtime.pc.in fitd-runtime.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fitd-runtime.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT runtime)
