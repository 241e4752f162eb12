file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(driver|mutators|replay_test).cpp$")
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_targets PUBLIC SURI_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(fuzz_targets PUBLIC suri_server suri_tools GTest::gtest GTest::gmock)

add_executable(test_fuzz replay_test.cpp)
target_link_libraries(test_fuzz fuzz_targets GTest::gtest_main)
add_test(NAME fuzz COMMAND test_fuzz)

# Always declared, so that clang-tidy reads it.
add_executable(fuzz EXCLUDE_FROM_ALL driver.cpp mutators.cpp)
target_link_libraries(fuzz fuzz_targets)
if(SURI_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # The product's coverage is what counts.
  target_compile_options(fuzz_targets PUBLIC -fno-sanitize=fuzzer-no-link)
  target_compile_options(fuzz PRIVATE -fno-sanitize=undefined)
else()
  target_compile_options(fuzz_targets PUBLIC -O0)
endif()
