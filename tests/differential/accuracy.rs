//! Holds one operation on the simulator to the same on wgpu, over edge values and seeded ones.
//!
//! WGSL promises nothing for infinities, NaNs and subnormals, so operands and results that are
//! none of those are compared, and each test asserts that enough were.

use cubecl::prelude::*;
use half::f16;
use ruda_test::sim::{self, FindingKind, Profile};
use ruda_test::{Config, Element, TestInput, TestTensor};

/// Launches one unit a cube, on the two operands and the output.
pub type Launch = dyn Fn(&Client, CubeCount, [&TestTensor; 3]);

/// What the kernel gives for each pair, on the simulator and on wgpu.
fn on_both<In: Element, Out: Element>(launch: &Launch, pairs: &[(f64, f64)]) -> [Vec<f64>; 2] {
    let wgpu = super::wgpu();
    let mut config = Config::default();
    config.sim.allow = vec![FindingKind::DivideByZero, FindingKind::Undefined];
    // CubeCL's `mul_hi` depends on whether the adapter has u64.
    let mut profile = Profile::webgpu();
    let usage = wgpu.properties().type_usage(u64::ELEM_TYPE);
    profile.name = "like-the-adapter".into();
    profile.properties.register_type_usage(u64::ELEM_TYPE, usage);
    [sim::client(&profile), wgpu].map(|client| {
        let tensor = |dtype| TestInput::builder(client.clone(), [pairs.len()]).dtype(dtype);
        let (left, right): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let [a, b] =
            [left, right].map(|side| tensor(In::ELEM_TYPE).custom(side).generate_test_tensor());
        let out = tensor(Out::ELEM_TYPE).output().generate_test_tensor();
        config.scope(|| launch(&client, CubeCount::new_1d(pairs.len() as u32), [&a, &b, &out]));
        out.read().unwrap().to_vec()
    })
}

/// The epsilon, least normal value and greatest value of a float type.
fn format<T: Element>() -> Option<(f64, f64, f64)> {
    match T::ELEM_TYPE {
        half if half == f16::ELEM_TYPE => Some((2f64.powi(-10), 2f64.powi(-14), 65504.0)),
        single if single == f32::ELEM_TYPE => {
            Some((2f64.powi(-23), 2f64.powi(-126), f32::MAX.into()))
        }
        _ => None,
    }
}

fn is_promised<T: Element>(x: f64) -> bool {
    format::<T>()
        .is_none_or(|(_, least, greatest)| x == 0.0 || (least..=greatest).contains(&x.abs()))
}

fn operands<T: Element>() -> Vec<f64> {
    let powers = [5, 8, 11, 15, 16, 24, 31, 32]
        .into_iter()
        .flat_map(|power| [-1.0, 0.0, 1.0].map(|step| 2f64.powi(power) + step));
    let (epsilon, least, greatest) = format::<T>().unwrap_or_default();
    let small = [
        0.0,
        least,
        1e-3,
        0.25,
        0.5,
        1.0 - epsilon,
        1.0,
        1.0 + epsilon,
        1.5,
        2.0,
        2.5,
        3.0,
        7.0,
        45.0,
        768.0,
        greatest,
    ];
    let draw = |seed, end: f64| {
        TestInput::builder(ruda_test::client(), [12])
            .uniform(seed, 0, end)
            .f32_host_data()
            .to_vec::<f64>()
    };
    let all: Vec<f64> =
        powers.chain(small).chain(draw(0, 3.0)).chain(draw(1, 4e9)).flat_map(|x| [x, -x]).collect();
    let mut all =
        ruda_test::HostData::from_vec([all.len()], all).cast(T::ELEM_TYPE).to_vec::<f64>();
    all.sort_by(f64::total_cmp);
    all.dedup();
    all.retain(|&x| is_promised::<T>(x));
    all
}

/// One operation's operands and the simulator's result, for stating the error that WGSL allows.
pub struct At {
    pub a: f64,
    pub b: f64,
    pub result: f64,
    pub epsilon: f64,
}

impl At {
    /// An upper bound on this many units in the last place of the result.
    pub fn ulps(&self, count: f64) -> f64 {
        count * self.epsilon * self.result.abs()
    }

    /// WGSL's figure for f32, or for f16.
    pub fn either(&self, single: f64, half: f64) -> f64 {
        if self.epsilon < 1e-6 { single } else { half }
    }

    /// What `exp` may be off by, relatively.
    pub fn exp(&self, x: f64) -> f64 {
        (3.0 + 2.0 * x.abs()) * self.epsilon
    }

    /// What a `log` with this result may be off by.
    pub fn log(&self, result: f64) -> f64 {
        self.either(2f64.powi(-21), 2f64.powi(-7)).max(3.0 * self.epsilon * result.abs())
    }

    pub fn sine(&self) -> f64 {
        self.either(2f64.powi(-11), 2f64.powi(-7))
    }
}

pub fn agree<In: Element, Out: Element>(
    launch: &Launch,
    domain: fn(f64, f64) -> bool,
    allowed: fn(&At) -> f64,
) {
    let values = operands::<In>();
    let pairs: Vec<_> = values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        .filter(|&(a, b)| domain(a, b))
        .collect();
    let [simulated, real] = on_both::<In, Out>(launch, &pairs);
    let (epsilon, least, _) = format::<Out>().unwrap_or_default();
    let mut compared = 0;
    for ((&(a, b), result), real) in pairs.iter().zip(simulated).zip(real) {
        if is_promised::<Out>(result) {
            let bound = allowed(&At { a, b, result, epsilon })
                .max(least * f64::from(real == 0.0 || result == 0.0));
            assert!(
                (result - real).abs() <= bound,
                "{}: {a:e}, {b:e} give {result:e} on sim and {real:e} on wgpu, not within {bound:e}",
                In::ELEM_TYPE
            );
            compared += 1;
        }
    }
    assert!(compared >= 100, "only {compared} results were compared");
}

pub const ALL: fn(f64, f64) -> bool = |_, _| true;
/// Operands whose squares, exponentials and quotients stay in range in f16.
pub const MILD: fn(f64, f64) -> bool = |a, b| [a, b].iter().all(|x| (0.01..8.0).contains(&x.abs()));
/// WGSL's remainder is `a - b * trunc(a / b)`, so it jumps where the quotient is nearly whole.
pub const CLEAR_QUOTIENT: fn(f64, f64) -> bool =
    |a, b| MILD(a, b) && (a / b).abs() < 16.0 && (0.05..0.95).contains(&(a / b).abs().fract());
pub const TURN: fn(f64, f64) -> bool = |a, _| a.abs() <= std::f64::consts::PI;
pub const SHIFT: fn(f64, f64) -> bool = |_, b| (0.0..32.0).contains(&b);
/// CubeCL turns off wgpu's guards for these two quotients.
pub const DIVISOR: fn(f64, f64) -> bool = |a, b| b != 0.0 && (a, b) != (i32::MIN.into(), -1.0);
pub const EXACT: fn(&At) -> f64 = |_| 0.0;
/// WGSL lets a correctly rounded result be either neighbour.
pub const ROUNDED: fn(&At) -> f64 = |at| at.ulps(1.0);
