# Bundles the console and the report. npm installs into the build folder, so the sources stay clean.
find_program(FITD_NODE node REQUIRED)
find_program(FITD_NPM npm REQUIRED)
set(out ${CMAKE_CURRENT_BINARY_DIR})

set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT ${out}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} ${out}
  COMMAND ${FITD_NPM} ci --omit=dev --loglevel=error
  DEPENDS ${manifests} WORKING_DIRECTORY ${out} COMMENT "Installing the console's libraries" VERBATIM)

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
set(pages ${out}/console.html ${out}/console.policy ${out}/report.html)
add_custom_command(
  OUTPUT ${pages}
  COMMAND ${FITD_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js ${out}
  DEPENDS bundle.js ${page_sources} ${out}/node_modules/.package-lock.json
  COMMENT "Bundling the console" VERBATIM)

add_library(fitd_pages STATIC pages.cc ${pages})
fitd_target(fitd_pages)
set_source_files_properties(pages.cc PROPERTIES OBJECT_DEPENDS "${pages}")
target_compile_definitions(fitd_pages PRIVATE FITD_PAGES_FOLDER="${out}")
