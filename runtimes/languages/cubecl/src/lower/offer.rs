//! What a device offers to a kernel.

use cubecl_core::ir::DeviceProperties;

use super::dialect::Compiler;

/// All that a translation depends on, beside the kernel.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    /// The device's types and features. A kernel that uses any other is refused.
    pub properties: &'a DeviceProperties,
    /// The compiler whose formulas and undefined results the program gets.
    pub compiler: Compiler,
}
