# All of fitctl but main(), so that tests can link to it.
fitd_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(fitctl_parts STATIC ${sources})
fitd_target(fitctl_parts)
fitd_join_sources(fitctl_parts)
target_link_libraries(fitctl_parts PUBLIC fitd_client fmt::fmt
                                   PRIVATE fitd_csv_writer fitd_pages absl::strings PkgConfig::utf8proc)
target_compile_definitions(fitctl_parts PUBLIC FITD_VERSION="${PROJECT_VERSION}"
                                        PRIVATE FITD_LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
target_include_directories(fitctl_parts PRIVATE ${FITD_RUNTIME_HEADERS})

# fitd_completion(SHELL FILE FOLDER): a script that `fitctl completion` prints, and that is installed.
macro(fitd_completion shell file folder)
  file(READ shells/${file} ${shell}_script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shells/${file})
  install(FILES shells/${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT programs)
endmacro()
fitd_completion(bash fitctl.bash bash-completion/completions)
fitd_completion(zsh _fitctl zsh/vendor-completions)
fitd_completion(fish fitctl.fish fish/vendor_completions.d)
configure_file(shells/shell_scripts.h.in shell_scripts.h @ONLY)
target_include_directories(fitctl_parts PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(fitctl main.cc)
fitd_target(fitctl)
target_link_libraries(fitctl PRIVATE fitctl_parts CLI11::CLI11)
add_dependencies(fitctl fitd_embedded)

# Like the client, it mostly waits.
target_compile_options(fitctl_parts PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_options(fitctl PRIVATE $<$<CONFIG:Release>:-Og>)

install(TARGETS fitctl COMPONENT programs)
