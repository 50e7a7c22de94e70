//! The libraries that have NVIDIA's names.
//!
//! Each exports every function of CUDA 12 and 13, so that a program which names one that the simulator lacks still starts, and is
//! told so only if it calls that.

/// The file of the library that the facades jump into.
pub const CORE_FILE: &str = "libruda-test-cuda.so";

/// Which of NVIDIA's libraries a facade stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    /// The driver.
    Driver,
    /// The runtime of CUDA 12.
    Runtime12,
    /// That of CUDA 13.
    Runtime13,
    /// The compiler. Its facade passes each call on to NVIDIA's own.
    Nvrtc,
    /// cuBLAS.
    Blas,
    /// cuBLASLt, which is there so that programs which link it can start.
    BlasLt,
    /// cuRAND.
    Rand,
}

/// One of those libraries.
#[derive(Debug, Clone, Copy)]
pub struct Facade {
    /// Its file, which is also the name that programs ask the loader for.
    pub file: &'static str,
    /// What it stands for.
    pub role: Role,
}

/// All of them.
pub const FACADES: [Facade; 10] = [
    Facade { file: "libcuda.so.1", role: Role::Driver },
    Facade { file: "libcudart.so.12", role: Role::Runtime12 },
    Facade { file: "libcudart.so.13", role: Role::Runtime13 },
    Facade { file: "libnvrtc.so.12", role: Role::Nvrtc },
    Facade { file: "libnvrtc.so.13", role: Role::Nvrtc },
    Facade { file: "libcublas.so.12", role: Role::Blas },
    Facade { file: "libcublas.so.13", role: Role::Blas },
    Facade { file: "libcublasLt.so.12", role: Role::BlasLt },
    Facade { file: "libcublasLt.so.13", role: Role::BlasLt },
    Facade { file: "libcurand.so.10", role: Role::Rand },
];

impl Facade {
    /// Its source. Each function jumps to the core with its arguments untouched, and with the address of its role and name in r10.
    pub fn assembly(&self) -> String {
        let names = match self.role {
            // The command's Python makes its own calls through the driver.
            Role::Driver => {
                concat!(include_str!("exports/driver.txt"), include_str!("exports/own.txt"))
            }
            Role::Blas => include_str!("exports/cublas.txt"),
            Role::BlasLt => include_str!("exports/cublaslt.txt"),
            Role::Rand => include_str!("exports/curand.txt"),
            Role::Runtime12 | Role::Runtime13 => include_str!("exports/runtime.txt"),
            Role::Nvrtc => include_str!("exports/nvrtc.txt"),
        };
        let role = self.role as u8;
        let function = |name| {
            format!(
                ".section .rodata\n.L{name}: .byte {role}\n.asciz \"{name}\"\n\
                 .text\n.globl {name}\n.type {name}, @function\n\
                 {name}: lea .L{name}(%rip), %r10\njmp *ruda_test_cuda_entry@GOTPCREL(%rip)\n"
            )
        };
        String::from_iter(names.split_whitespace().map(function))
            + ".section .note.GNU-stack, \"\", @progbits\n"
    }

    /// Its script for the linker. NVIDIA gives all functions but the driver's their file's name as their version.
    pub fn version_script(&self) -> String {
        format!("{} {{ global: *; }};", if self.role == Role::Driver { "" } else { self.file })
    }
}
