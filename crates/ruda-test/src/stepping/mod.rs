//! Deterministic runs of kernels that carry state: optimizers, recurrent cells, caches.
//!
//! A [`Node`] holds state, reads its input ports, launches kernels and writes its output ports. A
//! [`Network`] is a tree of nodes. Nothing updates until [`ManualRun::step`], and no wall clock
//! enters a run. A [`Script`] steps a network beside a reference, or proves that it can be resumed.

mod divergence;
mod error;
mod evidence;
mod fields;
mod lockstep;
mod manual_run;
mod network;
mod node;
mod pairing;
mod restore;
mod resume;
mod script;
mod state_dict;
mod timer;

pub use divergence::{Divergence, LockstepError};
pub use error::{NetworkError, NodeResult};
pub use fields::{Field, Fields};
pub use lockstep::Lockstep;
pub use manual_run::{ManualRun, run};
pub use network::Network;
pub use node::{Context, Generator, Node, PortValue};
pub use resume::ResumeError;
pub use script::Script;
pub use state_dict::StateDict;
pub use timer::VirtualTimer;
