//! Checks of the published cubek 0.3.1 kernels. Each fault is a known failure, beside a narrower
//! check of the same launcher that passes. `docs/published-faults.md` lists them.

mod convolution;
mod fft;
mod interpolate;
mod pool;
mod quant;
mod random;

use cubecl::client::Client;
use ruda_test::{
    Check, Layouts, Operand, Sizes,
    check::{FailureKind, Params},
    dtype::{F16, F32},
    reference::{self, Real, RealTensor, Window},
    sim::{self, FindingKind, Profile},
};

const RACE: FailureKind = FailureKind::Finding(FindingKind::Race);
const OUT_OF_BOUNDS: FailureKind = FailureKind::Finding(FindingKind::OutOfBounds);

/// Runs a check that must fail on `device`, in the way that `kind` says.
fn fails(check: Check, device: &str, kind: FailureKind, reason: &str) {
    let summary = check.known_failure(device, reason).run();
    let failure = &summary.known_failures[0];
    println!("{failure}");
    assert_eq!(failure.kind, kind);
}

/// Some of these kernels race or overrun, so none runs on a real device.
fn on_the_simulator(name: &str) -> Check<'static> {
    Check::new(name).devices(sim::clients())
}

fn nvidia() -> Client {
    sim::client(&Profile::nvidia())
}

/// Applies a channels-first reference to a channels-last tensor.
fn nhwc(x: &RealTensor, reference: impl Fn(&RealTensor) -> RealTensor) -> RealTensor {
    reference(&x.permute([0, 3, 1, 2])).permute([0, 2, 3, 1])
}

const IMAGE: [&str; 4] = ["n", "h", "w", "c"];
const RESIZED: [&str; 4] = ["n", "oh", "ow", "c"];

/// A square window that slides over an image.
#[derive(Clone, Copy)]
struct Slide {
    size: usize,
    stride: usize,
    pad: usize,
    dilation: usize,
    ceil: bool,
}

impl Slide {
    /// Declares images of `h` by `w`, a window, and the `oh` by `ow` places that it takes.
    fn check(name: &str) -> Check<'static> {
        on_the_simulator(name)
            .dim("n", 1..=2)
            .dim("h", 1..=7)
            .dim("w", 1..=9)
            .dim("c", 1..=8)
            .dim("k", 1..=3)
            .variant("stride", [1usize, 2, 3])
            .variant("pad", [0usize, 1])
            .variant("dilation", [1usize, 2])
            .variant("ceil", [false, true])
            .constraint(|case| Slide::of(case).fits(case.dim("h").min(case.dim("w"))))
            .derived_dim("oh", |case| Slide::of(case).window().count(0, case.dim("h")))
            .derived_dim("ow", |case| Slide::of(case).window().count(0, case.dim("w")))
    }

    fn of(case: &Params) -> Self {
        let [stride, pad, dilation] = ["stride", "pad", "dilation"].map(|name| case.variant(name));
        Self { size: case.dim("k"), stride, pad, dilation, ceil: case.variant("ceil") }
    }

    fn span(self) -> usize {
        self.dilation * (self.size - 1) + 1
    }

    /// Whether there is a window, and none lies wholly in the padding.
    fn fits(self, len: usize) -> bool {
        2 * self.pad <= self.size && self.span() <= len + 2 * self.pad && self.dilation <= len
    }

    fn window(self) -> Window {
        Window::new([self.size; 2])
            .stride([self.stride; 2])
            .padding([self.pad; 2])
            .dilation([self.dilation; 2])
            .overhangs(self.ceil)
    }
}
