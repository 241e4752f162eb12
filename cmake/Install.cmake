include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Outside the system's folders, as in a conda environment, the libraries that we need lie beside ours.
file(RELATIVE_PATH to_libraries /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set_target_properties(suri_shared PROPERTIES INSTALL_RPATH ${origin} INSTALL_RPATH_USE_LINK_PATH ON)

# By name, so that the installed package holds no path of the machine that built it.
set(runtime $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++>)
set(libraries fmt pcre2-8 utf8proc xxhash)
if(SURI_IMAGES)
  list(APPEND libraries jpeg png16 z)
endif()
list(APPEND libraries ${CMAKE_DL_LIBS}) # to open Vulkan's loader
foreach(library ${libraries} ${runtime} m pthread)
  target_link_libraries(suri_static INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()
target_link_directories(suri_static INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}>)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/suri)
install(TARGETS suri_shared suri_static EXPORT suri INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/suri TYPE INCLUDE)
install(EXPORT suri FILE suri-config.cmake NAMESPACE suri:: DESTINATION ${package_folder})
write_basic_package_version_file(suri-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/suri-config-version.cmake DESTINATION ${package_folder})

# Relative to the file, so that the installation can be moved.
file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN libraries " -l" private_libraries)
configure_file(cmake/suri.pc.in suri.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/suri.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE RENAME copyright TYPE DOC)

if(NOT SURI_APPS)
  return()
endif()

set_target_properties(suri PROPERTIES INSTALL_RPATH ${origin}/${to_libraries} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS suri)
set(completions apps/cli/completions)
install(FILES ${completions}/suri.bash RENAME suri DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${completions}/suri.zsh RENAME _suri DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${completions}/suri.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The suri authors")
set(CPACK_PACKAGE_DESCRIPTION "The suri command, with its HTTP server, and the C library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libvulkan1")
# To link statically.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, libfmt-dev, libjpeg-dev, libpcre2-dev, libpng-dev, libutf8proc-dev, libxxhash-dev")
include(CPack)
