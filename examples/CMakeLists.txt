# A project of its own, which finds an installed suri.
cmake_minimum_required(VERSION 3.25)
project(suri_examples LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(suri 0.1 REQUIRED)

foreach(source chat.c describe.cpp embed.cpp own_loop.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} suri::suri)
endforeach()

add_executable(chat_static chat.c)
target_link_libraries(chat_static suri::static)
