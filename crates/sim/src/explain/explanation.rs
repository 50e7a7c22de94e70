//! Puts together the explanation of one element.

use ruda_test_engine::program::{Instr, Number, Scalar};
use ruda_test_engine::trace::{MAX_NODES, Spot};

use super::numbers::Numbers;
use super::recording::{MAX_BYTES, Recording};
use super::slice::{Missing, Reads, Slice, Step};
use super::words::number;
use super::{chain, guard, padding};
use crate::buffer::BufferId;

/// The most lines that the short explanation gives to what came before the store.
const EARLIER: usize = 4;
/// Rounding is blamed only if the error in f64 is at most this share of both the tolerance and the actual error.
const RESIDUE: f64 = 0.25;

/// An element on a device.
#[derive(Debug, Clone)]
pub struct Element {
    /// What messages call the element, such as `y[0, 3]`.
    pub name: String,
    /// The buffer that holds the element.
    pub id: BufferId,
    /// The element's offset in that buffer, in bytes.
    pub byte: usize,
    /// The element's size in bytes.
    pub size: usize,
    /// The bits that the element holds.
    pub bits: u64,
    /// The value that the element should hold, if that is known.
    pub expected: Option<Expected>,
}

/// The value that an element should have.
#[derive(Debug, Clone, Copy)]
pub struct Expected {
    /// The value itself.
    pub value: f64,
    /// The greatest error that still passes.
    pub allowed: f64,
}

/// How an element came by its value, in lines. Each part is empty where nothing is known for sure.
#[derive(Debug, Clone, Default)]
pub struct Explanation {
    /// The element's store and the statements before that, or the guard that kept the element from being written.
    pub origin: Vec<String>,
    /// Where the first infinity or NaN was made, or which operation lost the most to rounding.
    pub causes: Vec<String>,
    /// Every statement back to the inputs.
    pub chain: Vec<String>,
    /// The elements of each test tensor that the value depends on.
    pub reads: Vec<Reads>,
    /// Whether `reads` is complete, so that the value depends on nothing else in memory.
    pub has_all_reads: bool,
    /// Whether a scalar argument went into the value. The host may have computed that scalar from any tensor that it knew.
    pub has_scalars: bool,
}

impl Recording {
    /// Explains an element as these launches have left it.
    pub fn explain(&self, element: &Element) -> Explanation {
        let &Element { ref name, id, byte, size, bits, expected } = element;
        let only = |origin| Explanation { origin, ..Explanation::default() };
        let spot = Spot { region: 0, size: size as u8, byte: byte.try_into().unwrap_or(u32::MAX) };
        let Slice { steps, reads, is_whole, decision } = match Slice::of(self, id, spot, bits) {
            Ok(slice) => slice,
            Err(Missing::Unsure) => return only(Vec::new()),
            Err(Missing::TooLarge) => {
                let limits =
                    format!("{} MiB of buffers or {MAX_NODES} operations", MAX_BYTES >> 20);
                return only(vec![format!(
                    "the explanation of {name} is left out, as it would take more than {limits}"
                )]);
            }
            Err(Missing::NeverWritten) => return only(self.never_written(element)),
        };
        let store = &steps[steps.len() - 1];
        let mut origin = vec![
            format!("{name} was written by {}:", store.author()),
            format!("    {}", store.line()),
        ];
        origin.extend(chain::values(&steps, store).map(|values| format!("  which {values}")));
        let decision = decision.and_then(|(step, bits)| {
            let (text, truth) = step.comparison(bits)?;
            let (test, at) = (step.operation(), step.location());
            Some(format!("  after the test `{test}`{at}, where {text} is {truth}"))
        });
        let misfit = padding::layout_note(store.launch);
        let room = EARLIER - usize::from(decision.is_some()) - usize::from(misfit.is_some());
        let links = chain::links(&steps);
        origin.extend(decision.into_iter().chain(chain::brief(&links, room)).chain(misfit));
        let has_scalars = steps.iter().any(Step::is_argument);
        let has_all_reads = is_whole && !(has_scalars && self.has_round_trip);
        let (causes, chain) = (causes(&steps, expected), chain::whole(&steps, &links));
        Explanation { origin, causes, chain, reads, has_all_reads, has_scalars }
    }

    fn never_written(
        &self,
        &Element { ref name, id, byte, expected, .. }: &Element,
    ) -> Vec<String> {
        let is_right = |ty: Scalar, bits| {
            expected.is_none_or(|Expected { value, allowed }| {
                let got = ty.decode(bits).to_f64();
                got == ty.decode(ty.encode(Number::Float(value))).to_f64()
                    || (got - value).abs() <= allowed
            })
        };
        let mut lines = guard::blocking_guard(self, id, byte, is_right)
            .unwrap_or_else(|| guard::skipped_stores(self, id));
        let unit =
            self.launches.back().map_or("launch", |launch| launch.kernel.dialect.nouns().unit);
        lines[0] = format!("{name} was written by no {unit}; {}", lines[0]);
        lines.extend(
            self.storing_to(id).next().and_then(|(launch, _)| padding::layout_note(launch)),
        );
        lines
    }
}

fn causes(steps: &[Step], expected: Option<Expected>) -> Vec<String> {
    let (store, numbers, mut lines) = (&steps[steps.len() - 1], Numbers::new(steps), Vec::new());
    let place = |step: &Step| match std::ptr::eq(step.launch, store.launch) {
        true => step.location(),
        false => format!(", in `{}`{}", step.launch.kernel.name, step.location()),
    };
    let made = |title: &str, at: usize| {
        let (step, (operands, result)) = (&steps[at], numbers.values(at)?);
        let ty = step.node.ty?;
        let shown = |value: f64| number(Number::Float(value), ty);
        let operands = match step.instr() {
            // The trace does not hold the partial sums of a plane or a matrix, so no operands are shown.
            Instr::Plane { .. } | Instr::Matrix { .. } | Instr::Product(_) => String::new(),
            _ => format!(" of {}", Vec::from_iter(operands.into_iter().map(shown)).join(" and ")),
        };
        let (operation, result) = (step.operation(), shown(result));
        Some(format!("{title}: `{operation}` made {result}{operands} in {ty}{}", place(step)))
    };
    let got = store.number().map_or(f64::NAN, Number::to_f64);
    let wide = numbers.wide().zip(expected).filter(|&(wide, Expected { value, allowed })| {
        let error = if got.is_finite() { (got - value).abs() } else { f64::INFINITY };
        (wide - value).abs() <= RESIDUE * allowed.min(error)
    });
    let infinity = numbers.first_infinity().or_else(|| wide.and(numbers.first_overflow()));
    lines.extend(infinity.and_then(|at| made("first infinity", at)));
    lines.extend(numbers.first_nan().and_then(|at| made("first NaN", at)));
    if let (Some((wide, _)), None, true) = (wide, infinity, got.is_finite())
        && let Some((at, loss)) = numbers.worst_rounding()
        && let Some(ty) = steps[at].node.ty
    {
        lines.push(format!(
            "rounding: in f64 the same operations give {:?}, which is right; `{}` in {ty}{} lost the most, and moved it by {:.1e}",
            wide as f32,
            steps[at].operation(),
            place(&steps[at]),
            loss.abs()
        ));
    }
    lines
}
