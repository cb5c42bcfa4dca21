# fitd_target(NAME): the include root and warnings that all of fitd's own code shares.
function(fitd_target name)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE ${FITD_WARNINGS})
endfunction()

# fitd_join_sources(NAME): compiles the sources of each folder together, a dozen to a unit, since
# the headers of most files take far longer than their own code. So two files of one folder must not
# give one name to different things.
function(fitd_join_sources name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${FITD_JOIN_SOURCES} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${name} SOURCES)
  foreach(source ${sources})
    # Highway includes such a file again for each instruction set.
    file(STRINGS ${source} is_dispatched REGEX "hwy/foreach_target.h")
    get_source_file_property(own_options ${source} COMPILE_OPTIONS)
    if(is_dispatched OR own_options)
      continue()
    endif()
    cmake_path(NORMAL_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    list(LENGTH in_${folder} count)
    list(APPEND in_${folder} ${source})
    math(EXPR unit "${count} / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
endfunction()

# fitd_sources(VARIABLE FOLDER...): every .cc file below the folders, so a new file needs no listing.
function(fitd_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM sources REPLACE "/\\./" "/")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
