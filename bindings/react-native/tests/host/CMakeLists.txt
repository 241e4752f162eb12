# Builds the module of PACKAGE into a program that runs it on React Native's JavaScriptCore runtime.
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(jsc REQUIRED IMPORTED_TARGET javascriptcoregtk-4.1)

# Of the headers that TurboModule.h brings, only these two need folly.
set(empty ${REACT_COMMON}-empty) # the same for every build, so that ccache finds their objects
file(CONFIGURE OUTPUT ${empty}/react/bridging/Dynamic.h CONTENT "")
file(CONFIGURE OUTPUT ${empty}/react/bridging/HighResTimeStamp.h CONTENT "")
set(turbo_module ${REACT_COMMON}/react/nativemodule/core/ReactCommon/TurboModule.cpp)
add_library(react STATIC ${turbo_module} ${REACT_COMMON}/jsc/JSCRuntime.cpp ${REACT_COMMON}/jsi/jsi/jsi.cpp)
set_source_files_properties(${turbo_module} PROPERTIES COMPILE_DEFINITIONS NDEBUG) # its assertion needs glog
target_include_directories(
  react SYSTEM PUBLIC ${empty} ${REACT_COMMON} ${REACT_COMMON}/jsi ${REACT_COMMON}/callinvoker
                      ${REACT_COMMON}/react/bridging ${REACT_COMMON}/react/nativemodule/core)
target_compile_options(react PRIVATE -w)
target_link_libraries(react PRIVATE PkgConfig::jsc)

file(GLOB sources CONFIGURE_DEPENDS ${PACKAGE}/cpp/*.cpp)
add_executable(host main.cpp ${sources})
set_target_properties(host PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS ON)
target_compile_options(host PRIVATE -Wall -Wextra -Wshadow -Werror)
target_include_directories(host PRIVATE ${PACKAGE}/cpp ${LIBRARY}/include)
target_link_libraries(host PRIVATE react Threads::Threads ${LIBRARY}/libsuri.so.1)
