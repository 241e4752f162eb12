# React Native's autolinking adds this folder to the app's build, which has the targets jsi and reactnative.
cmake_minimum_required(VERSION 3.25)

if(CMAKE_SIZEOF_VOID_P LESS 8)
  message(FATAL_ERROR "suri needs a 64-bit ABI. In gradle.properties, set reactNativeArchitectures=arm64-v8a,x86_64")
endif()

block()
  # Unoptimised, the engine would be too slow to debug an app with.
  set(CMAKE_BUILD_TYPE Release)
  # Kernels for different instruction sets must not be merged.
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  set(CMAKE_UNITY_BUILD ON)
  set(SURI_APPS OFF)
  set(SURI_FETCH_DEPENDENCIES ON)
  add_subdirectory(../engine engine EXCLUDE_FROM_ALL)
endblock()

file(GLOB sources CONFIGURE_DEPENDS ../cpp/*.cpp)
add_library(suri_react_native STATIC ${sources})
set_target_properties(suri_react_native PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(suri_react_native PUBLIC cxx_std_20)
target_compile_options(suri_react_native PRIVATE -fexceptions -frtti)
target_include_directories(suri_react_native PUBLIC ../cpp)
# No keyword, because React Native links this target without one too, and CMake refuses a mixture.
target_link_libraries(suri_react_native suri::suri jsi reactnative)
