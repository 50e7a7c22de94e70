//! The headers of C that kernels include, and that NVRTC lacks. It has their functions built in, so only types and constants are left.

const INTEGERS: &str = "#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; typedef unsigned long long uint64_t;
typedef int64_t intptr_t; typedef uint64_t uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t; using ::size_t; using ::ptrdiff_t;
}
#ifndef INT8_MAX
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807ll
#define INT64_MIN (-9223372036854775807ll - 1)
#define UINT64_MAX 18446744073709551615ull
#define SIZE_MAX UINT64_MAX
#endif
";

const LIMITS: &str = "#ifndef INT_MAX
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295u
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-9223372036854775807ll - 1)
#define ULLONG_MAX 18446744073709551615ull
#endif
";

const FLOATS: &str = "#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
";

const MATH: &str = "#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#ifndef M_PI
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LN2 0.6931471805599453
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_1_PI 0.3183098861837907
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#endif
";

/// What nvcc gives every source, with no `#include`.
pub(crate) const IMPLIED: &str = "#include <limits.h>
#include <math.h>
typedef unsigned uint; typedef unsigned short ushort;
";

/// Each header's text, under its name in C. C++ has it too, with a `c` before that name and no `.h`.
const HEADERS: [(&str, &str); 9] = [
    ("stdint", INTEGERS),
    ("stddef", INTEGERS),
    ("limits", LIMITS),
    ("float", FLOATS),
    ("math", MATH),
    ("assert", ""),
    ("stdio", ""),
    ("stdlib", ""),
    ("string", ""),
];

/// The name and the text of each.
pub(crate) fn all() -> impl Iterator<Item = (String, &'static str)> {
    HEADERS
        .into_iter()
        .flat_map(|(name, text)| [(format!("{name}.h"), text), (format!("c{name}"), text)])
}
