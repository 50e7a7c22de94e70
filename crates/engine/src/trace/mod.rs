//! Follows each value of a launch back to the values that it was made from.
//!
//! A [`Tracer`] watches a launch of a [literal](crate::Executable::literal) executable on one thread, and gives a
//! [`Graph`]. It notes which cube wrote each place. Only in the cubes that it is asked to follow does it keep a node for
//! each operation of each unit.
//! Past [`MAX_NODES`] the graph is cut off, and tells only who wrote each place.

mod access;
mod collective;
mod graph;
mod state;
mod tracer;

pub use self::graph::{Graph, Kind, MAX_NODES, Node, NodeId, Overrun, Spot};
pub use self::state::{Focus, Tracer};
