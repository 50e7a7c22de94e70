//! Holds a kernel's IR to the WGSL that CubeCL generates from it. The two come through different languages' crates, so
//! each judges the other.

use ruda_test_sim::{Binding, Cause, Context, Device, Failure, Grid, Ran};

use super::compiled::Runnable;

/// Launches a kernel, and its WGSL on copies of its buffers. It fails if the two leave different bytes.
pub(super) fn launch_both(
    [runnable, as_wgsl]: [&Runnable; 2],
    (device, context): (&Device, &Context),
    (grid, bindings): (Grid, Vec<Binding>),
    bytes: &[u8],
) -> Result<Ran, Failure> {
    let mut copies: Vec<Binding> = Vec::new();
    for Binding { buffer, window } in &bindings {
        let known = copies.iter().map(|copy| &copy.buffer).find(|copy| copy.id == buffer.id);
        let buffer = known.cloned().unwrap_or_else(|| buffer.duplicate());
        copies.push(Binding { buffer, window: window.clone() });
    }
    let second = as_wgsl.launch((device, &context.aside()), (grid.clone(), copies.clone()), bytes);
    let ran = runnable.launch((device, context), (grid, bindings.clone()), bytes)?;
    let difference = bindings.iter().zip(&copies).find_map(|(ir, wgsl)| {
        let [ir, wgsl] = [ir, wgsl].map(|binding| binding.buffer.bytes());
        let mut words = ir.chunks(4).zip(wgsl.chunks(4)).enumerate();
        let (at, (ir, wgsl)) = (ir != wgsl).then(|| words.find(|(_, (ir, wgsl))| ir != wgsl))??;
        Some(format!("word {at} holds the bytes {wgsl:02x?}, and not {ir:02x?}"))
    });
    let how = second.err().map(|failure| failure.to_string()).or(difference);
    let Some(how) = how else { return Ok(ran) };
    Err(Failure::new(Cause::Failed, format!("`{}` differs as WGSL: {how}", runnable.kernel.title)))
}
