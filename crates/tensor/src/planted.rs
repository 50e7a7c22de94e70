//! A value that a kernel names, put among others. What a seed gives here is stored in saved cases, so it never changes.

use crate::real::Format;
use crate::sweep::draw;
use crate::{DType, Distribution, Tensor};

/// The share of the elements that are replaced.
const SHARE: f64 = 0.3;

/// A value, and the nearest one on each side that a dtype holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Planted {
    /// The value.
    pub value: f64,
    /// Whether the value itself is put in, as well as its neighbours.
    pub has_itself: bool,
}

impl Planted {
    /// The tensor with some elements replaced, none of them by a value outside `least..=greatest`. At least one is.
    pub fn among(self, tensor: &Tensor, (least, greatest): (f64, f64), seed: u64) -> Tensor {
        let (dtype, mut elements) = (tensor.dtype(), tensor.to_f64());
        let held = |value: f64| Tensor::from_f64(&[1], &[value]).cast(dtype).to_f64()[0];
        let own = held(self.value);
        let step = Format::of(dtype).map_or(1.0, |format| {
            let exponent = libm::ilogb(own.abs().max(format.least_normal()));
            libm::ldexp(1.0, exponent - format.fraction_bits() as i32)
        });
        let all = [own, own - step, own + step].into_iter().skip(usize::from(!self.has_itself));
        let fits = |&value: &f64| {
            (least..=greatest).contains(&value) && value.is_finite() && held(value) == value
        };
        let values = Vec::from_iter(all.filter(fits));
        if values.is_empty() || dtype == DType::Bool {
            return tensor.clone();
        }
        let shares = draw(seed ^ 4 << 32, Distribution::Uniform(0.0, 1.0), elements.len() + 1);
        let sure = (shares[elements.len()] * elements.len() as f64) as usize;
        for (at, (element, share)) in elements.iter_mut().zip(shares).enumerate() {
            let chosen =
                if at == sure { 0 } else { (share / SHARE * values.len() as f64) as usize };
            *element = values.get(chosen).copied().unwrap_or(*element);
        }
        Tensor::from_f64(tensor.shape(), &elements).cast(dtype)
    }
}
