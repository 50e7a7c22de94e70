//! Real architectures that a simulated launch is also compiled for. The simulator can run NVIDIA's code, and no other.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// The compute capabilities that both CubeCL and LLVM 22 know.
const SM_VERSIONS: [u32; 15] = [60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 120, 121];
/// The AMD parts that both CubeCL and LLVM know. LLVM ends the process when it is given an unknown name.
const GFX_NAMES: [&str; 21] = [
    "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1011", "gfx1012", "gfx1030", "gfx1031", "gfx1032",
    "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103",
    "gfx1150", "gfx1151", "gfx1200", "gfx1201",
];

/// An architecture to compile for, parsed from a name such as `sm_90` or `gfx942`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(Architecture);

/// A family of cards, and one member.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Architecture {
    /// An NVIDIA compute capability.
    Sm(u32),
    /// An AMD part.
    Gfx(&'static str),
}

/// The family and the member that a target names, for passing to a compiler.
pub fn architecture(target: Target) -> Architecture {
    target.0
}

/// Whether a target's code is PTX.
pub fn has_ptx(target: Target) -> bool {
    matches!(target.0, Architecture::Sm(_))
}

impl Target {
    /// The units in one of the target's planes. Kernels are compiled for the target when their profile has this plane size.
    pub fn plane_size(self) -> u32 {
        match self.0 {
            Architecture::Gfx(name) if name.starts_with("gfx9") => 64,
            _ => 32,
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sms = SM_VERSIONS.map(Architecture::Sm);
        let all = || sms.into_iter().chain(GFX_NAMES.map(Architecture::Gfx)).map(Self);
        let bare = |name: &str| name.trim().to_lowercase().replace(['_', '-'], "");
        all().find(|target| bare(&target.to_string()) == bare(text)).ok_or_else(|| {
            let names: Vec<String> = all().map(|target| target.to_string()).collect();
            format!("`{text}` is no architecture; choose from {}", names.join(", "))
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Architecture::Sm(version) => write!(f, "sm_{version}"),
            Architecture::Gfx(name) => f.write_str(name),
        }
    }
}

/// What CubeCL's real compiler made of a kernel. It displays as one sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compilation {
    /// The kernel's name.
    pub kernel: String,
    /// The architecture.
    pub target: Target,
    /// How the compilation ended.
    pub result: CompileResult,
    /// Why the simulator cannot run its PTX. A check then runs the kernel's IR in place of that.
    pub not_run: Option<String>,
}

/// The record of one compilation.
pub fn compilation(kernel: &str, target: Target, result: CompileResult) -> Compilation {
    Compilation { kernel: kernel.into(), target, result, not_run: None }
}

/// How a compilation ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileResult {
    /// The compiler produced this PTX or code object.
    Compiled(Arc<[u8]>),
    /// The compiler refused the kernel, with this message. The launch is refused too.
    Rejected(String),
    /// This machine lacks a library that the kernel needs, as the message says. The launch still runs.
    NotCompiled(String),
}

impl fmt::Display for Compilation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, target, result, not_run } = self;
        match result {
            CompileResult::Compiled(_) if let Some(why) = not_run => {
                write!(f, "`{kernel}` compiled for {target}, but its PTX was not run: {why}")
            }
            CompileResult::Compiled(_) => write!(f, "`{kernel}` compiled for {target}"),
            CompileResult::Rejected(why) => {
                write!(f, "`{kernel}` does not compile for {target}: {why}")
            }
            CompileResult::NotCompiled(why) => {
                write!(f, "`{kernel}` was not compiled for {target}: {why}")
            }
        }
    }
}
