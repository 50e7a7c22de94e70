//! The last error, and the functions that give other functions.

use ruda_test_wire::cuda::{Api, Errand, NEWEST_VERSION, RUNTIME_12_VERSION, WORDS};

use crate::host::Host;
use crate::status::{Error, Reason, Result, Status, require, unknown};

/// The flag of `cuGetProcAddress` that asks for the functions whose stream 0 is each thread's own.
const PER_THREAD_FLAG: u64 = 2;

/// The functions that have had a new version since CUDA 11.0, each with its release. Any other `_v2` is older than that.
const VERSIONS: [(&str, &[(u32, &str)]); 13] = [
    ("cuCtxCreate", &[(0, "_v2"), (11_040, "_v3"), (12_050, "_v4")]),
    ("cuCtxGetDevice", &[(13_000, "_v2")]),
    ("cuCtxSynchronize", &[(13_000, "_v2")]),
    ("cuDeviceGetUuid", &[(11_040, "_v2")]),
    ("cuEventElapsedTime", &[(12_080, "_v2")]),
    ("cuGetProcAddress", &[(12_000, "_v2")]),
    ("cuGraphExecUpdate", &[(12_000, "_v2")]),
    ("cuLaunchHostFunc", &[(13_020, "_v2")]),
    ("cuMemAdvise", &[(12_020, "_v2")]),
    ("cuMemPrefetchAsync", &[(12_020, "_v2")]),
    ("cuStreamGetCaptureInfo", &[(11_030, "_v2"), (12_030, "_v3")]),
    ("cuStreamGetCtx", &[(12_050, "_v2")]),
    ("cuStreamUpdateCaptureDependencies", &[(12_030, "_v2")]),
];

impl Host {
    fn runtime_version(&self) -> u32 {
        if self.current.api == Api::Runtime12 { RUNTIME_12_VERSION } else { NEWEST_VERSION }
    }

    /// Writes the address of a driver's function as a release of CUDA has it, and whether there is one.
    fn find_function(
        &mut self,
        [name, to, status]: [u64; 3],
        version: u32,
        flags: u64,
    ) -> Result<bool> {
        let name = self.program.text(name)?;
        let suffixes = match VERSIONS.iter().find(|(own, _)| *own == name) {
            Some((_, all)) => vec![
                all.iter().rfind(|&&(since, _)| since <= version).map_or("", |&(_, suffix)| suffix),
            ],
            None => vec!["_v2", ""],
        };
        let streams = if flags & PER_THREAD_FLAG != 0 || self.current.is_per_thread {
            &["_ptsz", "_ptds", ""][..]
        } else {
            &[""]
        };
        let mut names = suffixes.iter().flat_map(|suffix| {
            streams.iter().map(|stream| format!("{name}{suffix}{stream}")).collect::<Vec<_>>()
        });
        let address = names
            .find_map(|name| Some(self.program.ask(Errand::Find { name })).filter(|&it| it != 0));
        self.program.put(to, address.unwrap_or(0))?;
        self.program.offer(status, u32::from(address.is_none())).map(|()| address.is_some())
    }

    /// NVIDIA's own libraries ask the driver for tables that have no public description.
    fn refuse_tables(&self) -> Error {
        let file = self.places.caller(&self.current.site);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let reason = match name.split(".so").next().unwrap_or_default() {
            // The compilers work without them.
            "libnvrtc" | "libnvJitLink" | "libnvvm" => Reason::Quiet,
            "libcudart" => Reason::Unchecked(
                "it is NVIDIA's own runtime, which needs a card. Build with CUDA 12 or 13, leave \
                 what the command puts at the start of LD_LIBRARY_PATH there, and if the program \
                 has an RPATH, link it with `-Xlinker --enable-new-dtags`"
                    .into(),
            ),
            "libcublas" | "libcublasLt" | "libcurand" => Reason::Unchecked(
                "it is NVIDIA's own, which needs a card. Leave what the command puts at the start \
                 of LD_LIBRARY_PATH there, and if the program has an RPATH, link it with \
                 `-Xlinker --enable-new-dtags`"
                    .into(),
            ),
            "libcudnn" | "libcufft" | "libcusolver" | "libcusparse" | "libnccl" => {
                Reason::Unchecked("it is one of NVIDIA's own libraries, which need a card".into())
            }
            _ => Reason::Unchecked(
                "NVIDIA's own runtime is linked into it, and needs a card. Build it under \
                 `ruda-test run`, or give nvcc `--cudart shared -lineinfo -g`; in CMake, set \
                 `CMAKE_CUDA_RUNTIME_LIBRARY` to `Shared`"
                    .into(),
            ),
        };
        Error { status: Status::NotSupported, reason }
    }

    fn last_error(&mut self, resets: bool) -> u64 {
        let thread = self.thread();
        let (own, context) = (thread.last_error, thread.contexts.last().copied());
        (thread.last_error, thread.untold) = (own.filter(|_| !resets), None);
        let lasting = context
            .filter(|it| self.contexts.contains_key(it))
            .and_then(|it| self.check_context(it).err());
        lasting.map(|error| error.status).or(own).map_or(0, |status| status as u64)
    }

    /// The functions that return something other than a status of their own.
    pub(super) fn valued_call(
        &mut self,
        name: &str,
        [a, b, c, d, e, f, ..]: [u64; WORDS],
    ) -> Option<Result<u64>> {
        Some(match name {
            "cudaGetLastError" => Ok(self.last_error(true)),
            "cudaPeekAtLastError" => Ok(self.last_error(false)),
            "cudaCreateChannelDesc" => {
                self.program.put(a, [b, c, d, e, f].map(|field| field as u32)).map(|()| a)
            }
            "__cudaInitModule" => self.binary(a).map(|_| 1),
            _ => return None,
        })
    }

    pub(super) fn system_call(&mut self, name: &str, [a, b, c, d, e, ..]: [u64; WORDS]) -> Result {
        match name {
            "cuInit" => {
                require(a as u32 == 0, "its flags must be 0").map(|()| self.is_initialized = true)
            }
            "cuGetProcAddress" => self
                .find_function([a, b, 0], c as u32, d)?
                .then_some(())
                .ok_or(Status::SymbolNotFound.quietly()),
            "cuGetProcAddress_v2" | "cudaGetDriverEntryPointByVersion" => {
                self.find_function([a, b, e], c as u32, d).map(drop)
            }
            "cudaGetDriverEntryPoint" => {
                self.find_function([a, b, d], self.runtime_version(), c).map(drop)
            }
            "cuGetExportTable" | "cudaGetExportTable" => Err(self.refuse_tables()),
            // With no profiler attached, these do nothing on a card either.
            "cuProfilerStart" | "cuProfilerStop" | "cudaProfilerStart" | "cudaProfilerStop" => {
                self.context().map(drop)
            }
            _ => Err(unknown()),
        }
    }
}
