add_executable(bench_tokenizer tokenizer.cpp)
target_link_libraries(bench_tokenizer suri_text)

find_package(benchmark REQUIRED)
add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels suri_backends suri_sampling benchmark::benchmark)

add_executable(bench_masks masks.cpp)
target_link_libraries(bench_masks suri_constraint)
