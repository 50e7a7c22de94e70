//! The simulator as a CubeCL device.

mod allocation;
mod cause;
mod compiled;
mod execute;
mod failure;
mod inspect;
mod journal;
mod launch;
mod launcher_reads;
mod leftovers;
mod lineage;
mod observe;
mod pitch;
mod probes;
mod registry;
mod runnable;
mod runtime;
mod scopes;
mod second_opinion;
mod server;
#[cfg(feature = "wgsl")]
mod shaders;
mod targets;
mod twins;
mod unread;
mod witness;

pub use self::cause::{cause, innermost};
pub use self::inspect::{
    TensorMemory, describe_tensor, findings, left_over, lineage, locate, unwritten,
};
pub use self::journal::{Activity, Watched};
pub use self::lineage::Lineage;
pub use self::observe::{
    Unseen, activity, take_compilations, take_reported_finding, total_launches, unread_of, unseen,
    watch,
};
#[cfg(feature = "follow")]
pub use self::probes::followed;
pub use self::probes::{keep_launches, kept_launches, mutated, recorded, screened};
pub use self::runtime::{
    SimDevice, SimRuntime, is_simulated, note_use, open, plane_sizes, runs_wgsl,
};
pub use self::scopes::{current_settings, flush_all, set_default_settings};
pub use self::server::SimServer;
#[cfg(feature = "wgsl")]
pub use self::shaders::announce_shader;
pub use self::witness::{End, Launch, Witness, set_witness};
