//! The simulator's end of the stand-in for wgpu. None of it is stable.
//!
//! wgpu has validated every call, and the stand-in has turned it into a [`Request`](ruda_test_wire::Request). A [`Host`] runs those
//! on a simulated device. Memory stays here between dispatches, so a dispatch costs only what it touches.

#![forbid(unsafe_code)]

mod adapter;
mod dispatch;
mod host;
mod memory;
mod paint;
mod pipeline;

pub use host::Host;
