# fitd_target(NAME): the include root and warnings that all of fitd's own code shares.
function(fitd_target name)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE ${FITD_WARNINGS})
endfunction()

# fitd_sources(VARIABLE FOLDER...): every .cc file below the folders, so a new file needs no listing.
function(fitd_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
