find_package(GTest REQUIRED)
find_library(rapidcheck_library rapidcheck REQUIRED)
if(SURI_SANITIZE)
  add_compile_definitions(SURI_SANITIZED) # GCC and Clang each say it in their own way
endif()

# One program for each folder that mirrors a folder of src/.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources OR NOT TARGET suri_${folder})
    continue()
  endif()
  add_executable(test_${folder} ${sources})
  target_include_directories(test_${folder} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(test_${folder} PRIVATE SURI_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  if(NOT SURI_SANITIZE OR SURI_QUICK_BUILD)
    target_compile_options(test_${folder} PRIVATE -O0) # a third of the compile time
  endif()
  target_link_libraries(test_${folder} suri_${folder} GTest::gtest_main GTest::gmock ${rapidcheck_library})
  add_test(NAME ${folder} COMMAND test_${folder})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
target_link_libraries(test_vision suri_tools) # they convert encoders, and run them in an engine

# The tests of the commands, with the first Python that has what they import.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import jsonschema, numpy, pytest" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(SURI_PYTHON python3 VALIDATOR has_test_modules REQUIRED)
add_test(NAME cli COMMAND ${SURI_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/cli)
add_test(NAME faults COMMAND ${SURI_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/faults)
set_tests_properties(cli faults PROPERTIES ENVIRONMENT "SURI=$<TARGET_FILE:suri>")
set_property(TEST cli APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/cli/leaks.txt':print_suppressions=0")
if(SURI_SERVER)
  add_test(NAME server COMMAND ${SURI_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/server)
  add_test(NAME ranks COMMAND ${SURI_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/ranks)
  set_tests_properties(server ranks PROPERTIES ENVIRONMENT "SURI=$<TARGET_FILE:suri>")
  set_property(TEST ranks APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0) # Open MPI's unloaded modules leak
  set_property(TEST ranks APPEND PROPERTY ENVIRONMENT
               "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/ranks/threads.txt'")
endif()

# A card would be the default device, and these expect the processor. Lavapipe is used only where it is named.
get_directory_property(tests_without_cards TESTS)
set_property(TEST ${tests_without_cards} APPEND PROPERTY ENVIRONMENT "VK_LOADER_DRIVERS_SELECT=*lvp*")

# Only for `make test-gpu`.
add_test(NAME gpu_ops CONFIGURATIONS gpu COMMAND test_backends --gtest_brief=1)
add_test(NAME gpu_commands CONFIGURATIONS gpu COMMAND ${SURI_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/gpu)
set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
               VK_LAYER_SETTINGS_PATH=${CMAKE_CURRENT_SOURCE_DIR}/gpu/vk_layer_settings.txt)
set_tests_properties(gpu_ops PROPERTIES LABELS gpu ENVIRONMENT "${validation}"
                                        FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance)")
set_tests_properties(gpu_commands PROPERTIES LABELS gpu ENVIRONMENT "SURI=$<TARGET_FILE:suri>")
