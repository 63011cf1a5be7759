cmake_minimum_required(VERSION 3.21)
project(teecost CXX)

option(TEECOST_TESTS "Build the tests, and treat warnings as errors" OFF)
option(TEECOST_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion)
if(TEECOST_TESTS)
  add_compile_options(-Werror)
endif()
if(TEECOST_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR})

# The installed tree is copied to hosts as it is, so it brings its own libraries.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_library(common STATIC common/options.cc common/ssbd.cc)

add_library(kernels STATIC kernels/histogram.cc kernels/histogram_simd.cc)
# These loops are the object of study: the compiler must neither vectorise nor unroll them.
# Aligned loops keep a variant's speed from depending on where the linker happens to put it.
set_source_files_properties(kernels/histogram.cc PROPERTIES COMPILE_OPTIONS
  "-fno-tree-vectorize;-fno-tree-slp-vectorize;-fno-unroll-loops;-falign-loops=64")
find_package(hwy 1.0 CONFIG QUIET)
if(hwy_FOUND)
  target_compile_definitions(kernels PRIVATE TEECOST_HIGHWAY)
  target_link_libraries(kernels PRIVATE hwy::hwy)
else()
  message(STATUS "Highway not found: building the portable variants only")
endif()

add_executable(teecost-kernel kernels/main.cc kernels/histogram_command.cc)
target_link_libraries(teecost-kernel PRIVATE kernels common)
add_executable(teecost-launch launch/launch.cc)
target_link_libraries(teecost-launch PRIVATE common)
add_executable(teecost-supervise launch/supervise.cc launch/descendants.cc)
target_link_libraries(teecost-supervise PRIVATE common)
add_executable(teecost-lock launch/lock.cc)
target_link_libraries(teecost-lock PRIVATE common)
add_executable(teecost-probe probe/probe.cc)

set(programs teecost-kernel teecost-launch teecost-lock teecost-probe teecost-supervise)
foreach(program ${programs})
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc
    -Wl,--gc-sections -Wl,--strip-debug)
endforeach()
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib
  DIRECTORIES ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)\\.so")

if(TEECOST_TESTS)
  find_package(GTest REQUIRED)
  add_executable(teecost-tests common/options_test.cc kernels/histogram_test.cc)
  target_link_libraries(teecost-tests PRIVATE kernels common GTest::gtest_main)
endif()
