# Warnings, then either hardening or sanitizers.
set(BROOD_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Without CMake's -DNDEBUG: a broken invariant should stop a process before it stores anything.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g")

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
# Warnings are errors for the compilers that CI uses. A newer one's must not stop a user's build.
if("${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)\\.")
  add_compile_options(-Werror)
endif()

if(BROOD_SANITIZE)
  add_compile_options(-O1 -fsanitize=${BROOD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -U_FORTIFY_SOURCE)
  add_link_options(-fsanitize=${BROOD_SANITIZE})
else()
  add_compile_options(-fstack-protector-strong -fstack-clash-protection
                      "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack)
endif()
