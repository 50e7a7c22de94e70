//! The statuses that CUDA's calls return. The driver and the runtime give a status the same number, under different names.

/// Gives a macro each status: what follows `cudaError` in the runtime's name, its number, what follows `CUDA_` in the driver's name
/// if the driver has it, and what both say of it.
#[macro_export]
macro_rules! with_cuda_statuses {
    ($take:ident) => {
        $take! {
            Success = 0, "SUCCESS", "no error";
            InvalidValue = 1, "ERROR_INVALID_VALUE", "invalid argument";
            MemoryAllocation = 2, "ERROR_OUT_OF_MEMORY", "out of memory";
            InitializationError = 3, "ERROR_NOT_INITIALIZED", "initialization error";
            CudartUnloading = 4, "ERROR_DEINITIALIZED", "driver shutting down";
            InvalidConfiguration = 9, "", "invalid configuration argument";
            InvalidPitchValue = 12, "", "invalid pitch argument";
            InvalidSymbol = 13, "", "invalid device symbol";
            InvalidMemcpyDirection = 21, "", "invalid copy direction for memcpy";
            InsufficientDriver = 35, "", "CUDA driver version is insufficient for CUDA runtime version";
            InvalidDeviceFunction = 98, "", "invalid device function";
            NoDevice = 100, "ERROR_NO_DEVICE", "no CUDA-capable device is detected";
            InvalidDevice = 101, "ERROR_INVALID_DEVICE", "invalid device ordinal";
            InvalidKernelImage = 200, "ERROR_INVALID_IMAGE", "device kernel image is invalid";
            DeviceUninitialized = 201, "ERROR_INVALID_CONTEXT", "invalid device context";
            NoKernelImageForDevice = 209, "ERROR_NO_BINARY_FOR_GPU", "no kernel image is available for execution on the device";
            UnsupportedLimit = 215, "ERROR_UNSUPPORTED_LIMIT", "limit is not supported on this architecture";
            InvalidPtx = 218, "ERROR_INVALID_PTX", "a PTX JIT compilation failed";
            FileNotFound = 301, "ERROR_FILE_NOT_FOUND", "file not found";
            InvalidResourceHandle = 400, "ERROR_INVALID_HANDLE", "invalid resource handle";
            IllegalState = 401, "ERROR_ILLEGAL_STATE", "the operation cannot be performed in the present state";
            SymbolNotFound = 500, "ERROR_NOT_FOUND", "named symbol not found";
            NotReady = 600, "ERROR_NOT_READY", "device not ready";
            IllegalAddress = 700, "ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered";
            LaunchOutOfResources = 701, "ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch";
            LaunchTimeout = 702, "ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated";
            ContextIsDestroyed = 709, "ERROR_CONTEXT_IS_DESTROYED", "context is destroyed";
            Assert = 710, "ERROR_ASSERT", "device-side assert triggered";
            HostMemoryAlreadyRegistered = 712, "ERROR_HOST_MEMORY_ALREADY_REGISTERED", "part or all of the requested memory range is already mapped";
            HostMemoryNotRegistered = 713, "ERROR_HOST_MEMORY_NOT_REGISTERED", "pointer does not correspond to a registered memory region";
            MisalignedAddress = 716, "ERROR_MISALIGNED_ADDRESS", "misaligned address";
            LaunchFailure = 719, "ERROR_LAUNCH_FAILED", "unspecified launch failure";
            NotPermitted = 800, "ERROR_NOT_PERMITTED", "operation not permitted";
            NotSupported = 801, "ERROR_NOT_SUPPORTED", "operation not supported";
            StreamCaptureUnsupported = 900, "ERROR_STREAM_CAPTURE_UNSUPPORTED", "operation not permitted when stream is capturing";
            StreamCaptureInvalidated = 901, "ERROR_STREAM_CAPTURE_INVALIDATED", "operation failed due to a previous error during capture";
            StreamCaptureMerge = 902, "ERROR_STREAM_CAPTURE_MERGE", "operation would result in a merge of separate capture sequences";
            StreamCaptureUnmatched = 903, "ERROR_STREAM_CAPTURE_UNMATCHED", "capture was not ended in the same stream as it began";
            StreamCaptureUnjoined = 904, "ERROR_STREAM_CAPTURE_UNJOINED", "capturing stream has unjoined work";
            StreamCaptureIsolation = 905, "ERROR_STREAM_CAPTURE_ISOLATION", "dependency created on uncaptured work in another stream";
            StreamCaptureImplicit = 906, "ERROR_STREAM_CAPTURE_IMPLICIT", "operation would make the legacy stream depend on a capturing blocking stream";
            CapturedEvent = 907, "ERROR_CAPTURED_EVENT", "operation not permitted on an event last recorded in a capturing stream";
            StreamCaptureWrongThread = 908, "ERROR_STREAM_CAPTURE_WRONG_THREAD", "attempt to terminate a thread-local capture sequence from another thread";
            GraphExecUpdateFailure = 910, "ERROR_GRAPH_EXEC_UPDATE_FAILURE", "the graph update was not performed";
            Unknown = 999, "ERROR_UNKNOWN", "unknown error";
        }
    };
}

macro_rules! words {
    ($($name:ident = $number:literal, $in_the_driver:literal, $text:literal;)*) => {
        /// A status's name in the runtime's API or in the driver's, and its text. Both end in a zero, so that C can be given them.
        pub fn status_words(number: u32, is_runtime: bool) -> Option<[&'static str; 2]> {
            match number {
                0 if is_runtime => Some(["cudaSuccess\0", "no error\0"]),
                $(
                    $number if is_runtime => Some([concat!("cudaError", stringify!($name), "\0"), concat!($text, "\0")]),
                    $number if !$in_the_driver.is_empty() => Some([concat!("CUDA_", $in_the_driver, "\0"), concat!($text, "\0")]),
                )*
                _ => None,
            }
        }
    };
}

with_cuda_statuses!(words);

/// The name of one of cuBLAS's statuses, which ends in a zero.
pub fn blas_status_name(number: u32) -> &'static str {
    match number {
        0 => "CUBLAS_STATUS_SUCCESS\0",
        1 => "CUBLAS_STATUS_NOT_INITIALIZED\0",
        3 => "CUBLAS_STATUS_ALLOC_FAILED\0",
        7 => "CUBLAS_STATUS_INVALID_VALUE\0",
        13 => "CUBLAS_STATUS_EXECUTION_FAILED\0",
        15 => "CUBLAS_STATUS_NOT_SUPPORTED\0",
        _ => "CUBLAS_STATUS_INTERNAL_ERROR\0",
    }
}
