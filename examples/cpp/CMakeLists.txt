cmake_minimum_required(VERSION 3.21)
project(settings CXX)

set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

add_library(settings src/settings.cpp)
target_include_directories(settings PUBLIC src)

find_package(doctest REQUIRED)
include("${doctest_DIR}/doctest.cmake")
enable_testing()

add_executable(settings_test tests/main.cpp tests/settings_test.cpp)
target_link_libraries(settings_test PRIVATE settings doctest::doctest)
doctest_discover_tests(settings_test)
