//! The calls that need no device. A callback may make them, and so may a process before or after it forks.

use ruda_test_wire::cuda::{
    Api, NEWEST_VERSION, REGISTER_WORDS, RUNTIME_12_VERSION, blas_status_name, status_words,
};

const INVALID_VALUE: u64 = 1;
const UNRECOGNIZED: &str = "unrecognized error code\0";

/// Writes a result, and gives the status.
///
/// # Safety
/// `to` must be null, or point to a `T`.
unsafe fn put<T>(to: u64, value: T) -> u64 {
    // SAFETY: the caller vouches for the pointer.
    unsafe { (to as *mut T).as_mut() }.map(|place| *place = value).map_or(INVALID_VALUE, |()| 0)
}

/// Gives what the function of this name returns, if it is one of those.
///
/// # Safety
/// The words must be arguments that it takes.
pub unsafe fn call(
    api: Api,
    name: &[u8],
    &[first, second, ..]: &[u64; REGISTER_WORDS],
) -> Option<u64> {
    let text = || {
        status_words(first as u32, api != Api::Driver)
            .map(|words| words[usize::from(name.ends_with(b"String"))])
    };
    // SAFETY: the caller vouches for the arguments, and each pointer is to the type that is written through it.
    Some(unsafe {
        match name {
            b"cudaRuntimeGetVersion" if api == Api::Runtime12 => put(first, RUNTIME_12_VERSION),
            b"cudaRuntimeGetVersion" | b"cudaDriverGetVersion" | b"cuDriverGetVersion" => {
                put(first, NEWEST_VERSION)
            }
            b"cudaGetErrorName" | b"cudaGetErrorString" => {
                text().unwrap_or(UNRECOGNIZED).as_ptr() as u64
            }
            b"cublasGetStatusName"
            | b"cublasGetStatusString"
            | b"cublasLtGetStatusName"
            | b"cublasLtGetStatusString" => blas_status_name(first as u32).as_ptr() as u64,
            b"cuGetErrorName" | b"cuGetErrorString" => {
                put(second, text().map_or(0, |text| text.as_ptr() as u64))
                    .max(text().is_none().into())
            }
            _ => return None,
        }
    })
}
