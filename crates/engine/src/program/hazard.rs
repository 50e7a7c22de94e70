//! The operations whose result some language or compiler leaves undefined.

use strum::{Display, EnumString};

/// Why a result is undefined. A front end marks those that its language leaves open, and words them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Hazard {
    /// A shift by the type's width or more.
    Shift,
    /// A float that becomes an integer which cannot hold it.
    Cast,
    /// The least signed integer divided by -1.
    Quotient,
    Tanh,
    Power,
    /// A float that is narrowed past the range of f16.
    Half,
    /// The angle of the origin.
    Angle,
    /// A smooth step between equal edges.
    Edges,
    /// A float that is not normal is split into its fraction and exponent.
    Split,
    /// A float is scaled by an exponent that its type does not hold.
    Scale,
    /// A float is clamped between bounds that cross.
    Bounds,
    /// A minimum or a maximum of a NaN.
    Invalid,
    /// A plane's barrier, on a device where it is one for the whole cube.
    PlaneBarrier,
    /// A shuffle by a distance that differs between lanes.
    UnevenShuffle,
    /// A reduction or a scan that lacks a lane.
    PartialReduction,
    /// A value that was written through another parameter.
    Alias,
}
