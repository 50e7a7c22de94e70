//! NVIDIA's math library, run as the PTX that it compiles to, meets the accuracy that the CUDA Programming Guide gives it.
