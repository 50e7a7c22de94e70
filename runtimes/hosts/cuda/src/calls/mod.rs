//! The functions of the driver, the runtime and the libraries. Each file has one family, and one arm serves both where they agree.
//!
//! A call's arguments are the words that x86-64 passes. One of 32 bits has garbage in its upper half. A `dim3` takes two words, and
//! a larger struct by value lies among the words on the stack, which start at the seventh.

mod blas;
mod contexts;
mod copies;
mod devices;
mod functions;
mod graphs;
mod launches;
mod memory;
mod modules;
mod pools;
mod random;
mod streams;
mod system;
mod triton;

use ruda_test_wire::cuda::{Api, WORDS};

use crate::host::Host;
use crate::status::{Error, Reason, Result, Status, unsupported};

type Family = fn(&mut Host, &str, [u64; WORDS]) -> Result;

/// The most frequent come first.
const FAMILIES: [Family; 14] = [
    Host::launch_call,
    Host::triton_call,
    Host::copy_call,
    Host::stream_call,
    Host::memory_call,
    Host::context_call,
    Host::function_call,
    Host::device_call,
    Host::module_call,
    Host::pool_call,
    Host::graph_call,
    Host::system_call,
    Host::blas_call,
    Host::random_call,
];

/// The calls that the driver takes before `cuInit`.
const EARLY: [&str; 4] = ["cuInit", "cuGetProcAddress", "cuGetProcAddress_v2", "cuGetExportTable"];

impl Host {
    /// Gives what the function returns.
    pub(crate) fn call(&mut self, name: &str, words: [u64; WORDS]) -> Result<u64> {
        if self.places.is_pytorchs(&self.current.site) && !name.starts_with("cuGetProcAddress") {
            // PyTorch's own kernels have no PTX. With no card, a build for CUDA works as one for the processor does.
            return Err(Status::NoDevice.quietly());
        } else if name.starts_with("rudaTest") {
            // The command's Python gets a context as the runtime's users do.
            self.current.api = Api::Runtime13;
        }
        if let Some(value) = self.valued_call(name, words) {
            return value;
        }
        self.is_initialized |=
            self.current.api != Api::Driver && !name.starts_with("__cudaRegister");
        if !self.is_initialized && self.current.api == Api::Driver && !EARLY.contains(&name) {
            // A library may ask for the current context to learn whether CUDA is in use.
            let status = Status::InitializationError;
            return Err(if name == "cuCtxGetCurrent" {
                status.quietly()
            } else {
                status.because("`cuInit` has not been called")
            });
        }
        for family in FAMILIES {
            match family(self, name, words) {
                Err(Error { reason: Reason::Unknown, .. }) => {}
                result => return result.map(|()| 0),
            }
        }
        Err(self.lacking("this function"))
    }

    /// Few programs look at a library's status, and the rest would go on with no result.
    fn lacking(&self, what: impl std::fmt::Display) -> Error {
        match self.current.api {
            Api::Blas | Api::Rand => Error {
                status: Status::NotSupported,
                reason: Reason::Unchecked(format!(
                    "it calls `{}`, and the simulator lacks {what}",
                    self.current.site.call
                )),
            },
            _ => unsupported(what),
        }
    }
}
