//! Puts the stand-ins for CUDA where a command's programs find them, and has nvcc build programs that can use them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use ruda_test_wire::cuda::{NVRTC_VARIABLE, TEST_VARIABLE};
use serde::{Deserialize, Serialize};

use crate::{Trouble, files, python};

/// The name and the bytes of each library, which `build.rs` has made. There are none on a system that they are not for.
static LIBRARIES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

/// The kernels get their lines, and so does the host's code. The runtime must be the shared one, for ours to take its place.
const NVCC_FLAGS: &str = "-lineinfo -g --cudart shared";
const CAPABILITY: (&str, &str) = ("CUDA_COMPUTE_CAP", "80");
const NVRTC: &str = "libnvrtc.so";
/// A build that names the static runtime itself gets the shared one through this script for the linker. CMake does so for the program
/// that finds the `native` architecture. It lies alone in its directory, which comes before the toolkit's. nvlink would refuse
/// it under the name of an archive.
const STATIC_RUNTIME: (&str, &str) = ("link/libcudart_static.so", "INPUT(-lcudart)\n");

/// A directory of stand-ins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StandIns {
    directory: PathBuf,
    /// NVIDIA's own compiler, which its stand-in calls.
    nvrtc: Option<PathBuf>,
}

/// A variable's list of directories, with these before the user's and after them.
fn around(name: &str, first: &Path, last: Option<&Path>) -> Result<OsString, Trouble> {
    let own = std::env::var_os(name).filter(|list| !list.is_empty());
    let all = [first.into()]
        .into_iter()
        .chain(own.iter().flat_map(std::env::split_paths))
        .chain(last.map(PathBuf::from));
    Ok(std::env::join_paths(all)
        .map_err(|_| format!("{name} cannot list {}, which has a colon in it", first.display()))?)
}

impl StandIns {
    /// Writes them into a directory under `root`.
    pub fn write(root: &Path) -> Result<Self, Trouble> {
        if LIBRARIES.is_empty() {
            return Err("the stand-ins for CUDA need Linux on x86-64, with glibc".into());
        }
        let nvrtc = ruda_test_nvidia::nvrtc_path();
        let own_nvrtc = nvrtc.as_ref().and_then(|path| path.file_name()?.to_str());
        let stand_ins = Self {
            directory: root.join(format!("cuda-{}", files::hash(own_nvrtc))),
            nvrtc: nvrtc.clone(),
        };
        for &(file, bytes) in LIBRARIES.iter().filter(|(file, _)| {
            !file.starts_with(NVRTC) || own_nvrtc.is_some_and(|it| it.starts_with(file))
        }) {
            files::write(&stand_ins.directory.join(file), bytes)?;
        }
        files::write(&stand_ins.directory.join(STATIC_RUNTIME.0), STATIC_RUNTIME.1.as_bytes())?;
        // Linkers and cudarc ask for a library without its version. The last of each name is the newest.
        for (file, _) in
            LIBRARIES.iter().rev().filter(|(file, _)| stand_ins.directory.join(file).exists())
        {
            let link = stand_ins.directory.join(
                file.trim_end_matches(|letter: char| letter == '.' || letter.is_ascii_digit()),
            );
            #[cfg(unix)]
            if let Err(error) = std::os::unix::fs::symlink(file, &link)
                && error.kind() != std::io::ErrorKind::AlreadyExists
            {
                return Err(format!("{}: {error}", link.display()).into());
            }
        }
        Ok(stand_ins)
    }

    /// Has what a command builds get lines and the shared runtime. A linker looks here last, for toolkits that lack those links.
    pub fn give_to_builds(&self, command: &mut Command) -> Result<(), Trouble> {
        let first = format!(
            "-L\"{}\"",
            self.directory.join(STATIC_RUNTIME.0).parent().unwrap_or(&self.directory).display()
        );
        for (name, ours) in [("NVCC_PREPEND_FLAGS", &*first), ("NVCC_APPEND_FLAGS", NVCC_FLAGS)] {
            command.env(
                name,
                [&std::env::var_os(name).unwrap_or_default(), OsStr::new(ours)]
                    .join(OsStr::new(" ")),
            );
        }
        // The builds of candle and its like would ask nvidia-smi.
        if std::env::var_os(CAPABILITY.0).is_none() {
            command.envs([CAPABILITY]);
        }
        command.env("LIBRARY_PATH", around("LIBRARY_PATH", &self.directory, None)?);
        Ok(())
    }

    /// Has a command's programs load them. NVRTC loads a library that lies beside it.
    pub fn give_to_programs(&self, command: &mut Command) -> Result<(), Trouble> {
        command.env(
            "LD_LIBRARY_PATH",
            around(
                "LD_LIBRARY_PATH",
                &self.directory,
                self.nvrtc.as_deref().and_then(Path::parent),
            )?,
        );
        command.envs(self.nvrtc.iter().map(|path| (NVRTC_VARIABLE, path)));
        // A test of pytest's that has started this run is none of the run's own.
        command.env_remove(TEST_VARIABLE);
        Ok(())
    }

    /// Has each Python of a command load ours, which finds the driver in the directory above its own.
    pub fn give_to_python(&self, command: &mut Command) -> Result<(), Trouble> {
        let directory = self.directory.join("python");
        python::write(&directory)?;
        command.env("PYTHONPATH", around("PYTHONPATH", &directory, None)?);
        Ok(())
    }
}
