//! How a call fails.

use ruda_test_wire::cuda::{Api, blas_status_name, status_words};

macro_rules! statuses {
    ($($name:ident = $number:literal, $in_the_driver:literal, $text:literal;)*) => {
        /// A variant has the runtime's name. Some are never returned here, and only programs ask for their words.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[allow(dead_code)]
        pub(crate) enum Status { $($name = $number,)* }
    };
}

ruda_test_wire::with_cuda_statuses!(statuses);

/// Why a call fails.
#[derive(Debug, Clone)]
pub(crate) struct Error {
    pub status: Status,
    pub reason: Reason,
}

/// What the account says of a call that fails.
#[derive(Debug, Clone)]
pub(crate) enum Reason {
    /// Nothing: the status is the answer to a question, or the account has its cause already.
    Quiet,
    /// The call is none of those that one file answers, so the next is asked.
    Unknown,
    /// A card would refuse it too.
    Refused(String),
    /// The simulator lacks it.
    Unsupported(String),
    /// The program's kernels cannot be checked as they were built.
    Unchecked(String),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Status {
    pub fn quietly(self) -> Error {
        Error { status: self, reason: Reason::Quiet }
    }

    pub fn because(self, why: impl Into<String>) -> Error {
        Error { status: self, reason: Reason::Refused(why.into()) }
    }

    /// The nearest of cuRAND's statuses.
    fn in_curand(self) -> (u32, &'static str) {
        match self {
            Self::InvalidResourceHandle => (101, "CURAND_STATUS_NOT_INITIALIZED"),
            Self::NotSupported => (103, "CURAND_STATUS_TYPE_ERROR"),
            Self::InvalidValue => (104, "CURAND_STATUS_OUT_OF_RANGE"),
            Self::InvalidConfiguration => (105, "CURAND_STATUS_LENGTH_NOT_MULTIPLE"),
            _ => (202, "CURAND_STATUS_PREEXISTING_FAILURE"),
        }
    }

    /// What a function of this API returns for it.
    pub fn number(self, api: Api) -> u32 {
        match (api, self) {
            (Api::Rand, _) => self.in_curand().0,
            (Api::Blas, Self::InvalidResourceHandle | Self::NoDevice) => 1,
            (Api::Blas, Self::InvalidValue) => 7,
            (Api::Blas, Self::NotSupported) => 15,
            (Api::Blas, _) => 13,
            _ => self as u32,
        }
    }

    pub fn name(self, api: Api) -> &'static str {
        match api {
            Api::Rand => self.in_curand().1,
            Api::Blas => blas_status_name(self.number(api)),
            _ => status_words(self as u32, api != Api::Driver).map_or("an error", |[name, _]| name),
        }
        .trim_end_matches('\0')
    }
}

/// The error of something that the simulator lacks.
pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error {
        status: Status::NotSupported,
        reason: Reason::Unsupported(format!("the simulator lacks {what}")),
    }
}

pub(crate) fn unknown() -> Error {
    Error { status: Status::NotSupported, reason: Reason::Unknown }
}

/// Refuses an argument, unless the condition holds.
pub(crate) fn require(condition: bool, why: &str) -> Result {
    if condition { Ok(()) } else { Err(Status::InvalidValue.because(why)) }
}
