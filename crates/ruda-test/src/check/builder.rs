//! How a test declares a check.

use std::any::Any;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::panic::Location;
use std::rc::Rc;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::reference::RealTensor;
use ruda_test_tensor::{Special, Values};

use super::declaration::{
    Declaration, Declared, Generator, KernelReturn, Launcher, Layouts, Need, Operand, PLANE_SIZES,
    Params, Peer, Precision, PropertyReturn, ReferenceReturn, Sizes, Tensors, axis_name, declare,
    rank_name,
};
use super::text::{CheckError, Mutants, Summary};
use super::{known, timed};
use crate::sim::FindingKind;
use crate::unrun::{Subject, Unrun};
use crate::word::{distinct_words, word};
use crate::{
    Config, Distribution, NoticeCode, Policy, TestOutcome, Tolerance, ValidationResult, running,
    terminal,
};

/// The most axes of one group.
const MAX_GROUP: usize = 8;
/// The sizes of plane that are looked at. A range from 0 has passed the greatest by then.
const MAX_LISTED_PLANES: usize = 256;

/// A test that sweeps a kernel over shapes, layouts, values, dtypes and devices, and shrinks the
/// first case that fails.
///
/// ```
/// use cubecl::prelude::*;
/// use ruda_test::{Check, Layouts, Sizes, reference};
///
/// #[cube(launch)]
/// fn square(x: &[f32], y: &mut [f32]) {
///     if ABSOLUTE_POS < y.len() {
///         y[ABSOLUTE_POS] = x[ABSOLUTE_POS] * x[ABSOLUTE_POS];
///     }
/// }
///
/// # fn main() {
/// Check::new("square")
///     .dim("n", Sizes::up_to(100))
///     .input("x", ["n"])
///     .output("y", ["n"])
///     .kernel(|client, t| {
///         let cubes = CubeCount::new_1d(t.dim("n").div_ceil(2) as u32);
///         square::launch(client, cubes, CubeDim::new_1d(2), t.buffer_arg("x"), t.buffer_arg("y"))
///     })
///     .reference(|t| reference::map(&t["x"], |x| x * x))
///     .run();
/// # }
/// ```
///
/// Names are letters, digits and `_`. Declaring one again replaces it, so a test can narrow a
/// shared check.
#[must_use = "nothing is checked until `.run()`"]
pub struct Check<'a>(Declaration<'a>, Unrun);

impl<'a> Check<'a> {
    /// Starts a check. Its name is that of its file of saved cases, so give each its own.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self(Declaration::new(word(name)), Unrun::new(Subject::Check(word(name))))
    }

    /// Renames it, for a check that is built from another.
    #[track_caller]
    pub fn name(mut self, name: &str) -> Self {
        (self.0.name, self.0.site) = (word(name), Location::caller());
        self.1.rename(Subject::Check(word(name)));
        self
    }

    /// An axis that shapes can name, such as `1..=8` or `Sizes::up_to(1030).tile(64)`.
    pub fn dim(mut self, name: &str, sizes: impl Into<Sizes>) -> Self {
        self.0.space.derived.retain(|(other, _)| other != name);
        declare(&mut self.0.space.dims, name, sizes.into());
        self
    }

    /// A group of axes whose number varies, each with these `sizes`. In a shape, its name stands for all of them.
    ///
    /// Its dims are `name_rank`, `name_0`, `name_1` and so on. [`Params::axes`] gives the sizes of a case.
    ///
    /// # Panics
    /// If it may have more than 8 axes.
    #[track_caller]
    pub fn axes(
        mut self,
        name: &str,
        ranks: RangeInclusive<usize>,
        sizes: impl Into<Sizes>,
    ) -> Self {
        let (most, sizes) = (*ranks.end(), sizes.into());
        assert!(most <= MAX_GROUP, "Check::axes: `{name}` can have at most {MAX_GROUP} axes");
        let dims = &mut self.0.space.dims;
        dims.retain(|(dim, _)| (most..MAX_GROUP).all(|axis| *dim != axis_name(name, axis)));
        declare(&mut self.0.space.groups, name, most);
        let check = self.dim(&rank_name(name), Vec::from_iter(ranks));
        (0..most).fold(check, |check, axis| check.dim(&axis_name(name, axis), sizes.clone()))
    }

    /// An axis whose size follows from the others, such as a convolution's output.
    pub fn derived_dim(mut self, name: &str, size: impl Fn(&Params) -> usize + 'a) -> Self {
        self.0.space.dims.retain(|(other, _)| other != name);
        declare(&mut self.0.space.derived, name, Box::new(size));
        self
    }

    /// A tensor that the kernel reads, by its shape or as an [`Operand`].
    pub fn input(mut self, name: &str, operand: impl Into<Operand>) -> Self {
        let declared = Declared { operand: operand.into(), is_output: false };
        declare(&mut self.0.space.operands, name, declared);
        self
    }

    /// An input that is computed from those before it, such as a saved result of a forward pass. `derive` returns
    /// a [`RealTensor`] or [`HostData`](crate::HostData), which is rounded to the operand's dtype.
    pub fn derived_input<R: ReferenceReturn>(
        mut self,
        name: &str,
        operand: impl Into<Operand>,
        derive: impl Fn(&Tensors<RealTensor>) -> R + 'a,
    ) -> Self {
        let derivations = &mut self.0.space.derivations;
        declare(derivations, name, Box::new(move |tensors| derive(tensors).into_expected()));
        self.input(name, Operand { generator: Some(Generator::Derived), ..operand.into() })
    }

    /// A tensor that the kernel must fill.
    pub fn output(mut self, name: &str, operand: impl Into<Operand>) -> Self {
        let declared = Declared { operand: operand.into(), is_output: true };
        declare(&mut self.0.space.operands, name, declared);
        self
    }

    /// A number to sweep, read with [`Params::scalar`].
    pub fn scalar(mut self, name: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        declare(&mut self.0.space.scalars, name, values.into_iter().map(Into::into).collect());
        self
    }

    /// A choice of any type to sweep, such as a comptime tile size, read with [`Params::variant`].
    /// A saved case knows it by its `Debug` text.
    pub fn variant<T: Debug + 'static>(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        let entry = |value: T| (format!("{value:?}"), Rc::new(value) as Rc<dyn Any>);
        let (texts, values): (Vec<_>, Vec<_>) = values.into_iter().map(entry).unzip();
        let named = distinct_words(&texts).into_iter().zip(values).collect();
        declare(&mut self.0.space.variants, name, named);
        self
    }

    /// Leaves out the cases for which `holds` is false. It sees derived dims too, which are
    /// computed only once a constraint asks for one and none has ruled the case out. So it can guard one.
    /// Where few of a range's usual sizes are left, the range is searched for others.
    pub fn constraint(mut self, holds: impl Fn(&Params) -> bool + 'a) -> Self {
        self.0.space.constraints.push(Box::new(holds));
        self
    }

    /// The dtypes of the operands that have none of their own. The default is f32.
    pub fn dtypes(mut self, dtypes: impl IntoIterator<Item = ElemType>) -> Self {
        self.0.space.dtypes = dtypes.into_iter().collect();
        self
    }

    /// The layouts that the kernel takes. The default is [`Layouts::Pitched`], or [`Layouts::Contiguous`] if the
    /// launcher launches WGSL as a [`SourceKernel`](crate::SourceKernel), which passes no strides.
    pub fn layouts(mut self, layouts: Layouts) -> Self {
        self.0.space.layouts = Some(layouts);
        self
    }

    /// The kinds of values to sweep. The default is all of them where tolerances are derived, and
    /// else those of ordinary size.
    pub fn values(mut self, values: impl IntoIterator<Item = Values>) -> Self {
        (self.0.space.values, self.0.has_own_values) = (values.into_iter().collect(), true);
        self
    }

    /// Also puts these in single places and whole rows of float inputs. WGSL promises nothing for
    /// them.
    pub fn special_values(mut self, specials: impl IntoIterator<Item = Special>) -> Self {
        self.0.space.specials = specials.into_iter().collect();
        self
    }

    /// The devices to sweep. The default is the device under test or, if that is `sim`, every
    /// built-in profile.
    pub fn devices(mut self, clients: impl IntoIterator<Item = Client>) -> Self {
        self.0.devices = Some(clients.into_iter().collect());
        self
    }

    /// The sizes of plane, or subgroup, that the kernel is written for, such as `[32]` or `16..=64`. Devices that have none
    /// of them are left out.
    ///
    /// By default, a kernel that uses planes is tried with each size that its target may have: 4 to 128 for hand-written
    /// WGSL, and the range that the device advertises for CubeCL. Only the simulator can choose a size.
    ///
    /// # Panics
    /// If none of them is a power of two up to 128.
    #[track_caller]
    pub fn plane_sizes(mut self, sizes: impl IntoIterator<Item = u32>) -> Self {
        // A range may be open at its end.
        let given = Vec::from_iter(sizes.into_iter().take(MAX_LISTED_PLANES));
        let sizes = Vec::from_iter(PLANE_SIZES.into_iter().filter(|size| given.contains(size)));
        assert!(!sizes.is_empty(), "Check::plane_sizes: a plane's size is one of {PLANE_SIZES:?}");
        self.0.space.plane_sizes = Some(sizes);
        self
    }

    /// Leaves out the devices that lack a feature. If none is left, the check says that it was not
    /// run, and fails only under the policy `strict`.
    pub fn requires(mut self, need: Need) -> Self {
        self.0.needs.push(need);
        self
    }

    /// The budget of cases. The default is 256, and the setting `[check] cases` overrides both.
    pub fn cases(mut self, cases: usize) -> Self {
        self.0.cases = Some(cases);
        self
    }

    /// What the kernel computes in between its loads and its stores. The default is f32, or f64
    /// for f64 and integer dtypes.
    pub fn accumulator(mut self, precision: Precision) -> Self {
        self.0.oracles.accumulator = Some(precision);
        self
    }

    /// What the kernel rounds the operands of a matrix product to, as matrix units do.
    pub fn operand_precision(mut self, precision: Precision) -> Self {
        self.0.oracles.operand_precision = Some(precision);
        self
    }

    /// A tolerance of your own, in place of the derived one. A plain f64 reference needs it.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.0.oracles.tolerance = Some(tolerance);
        self
    }

    /// The launcher under test.
    pub fn kernel<R: KernelReturn>(
        mut self,
        launch: impl Fn(&Client, &Tensors<TensorHandle>) -> R + 'a,
    ) -> Self {
        self.0.kernel = Some(Launcher::new(launch));
        self
    }

    /// What the outputs should hold, in the order declared. Build it from
    /// [`reference`](mod@crate::reference).
    pub fn reference<R: ReferenceReturn>(
        mut self,
        compute: impl Fn(&Tensors<RealTensor>) -> R + 'a,
    ) -> Self {
        (self.0.oracles.is_plain, self.0.oracles.reference_kernel) = (R::is_plain(), None);
        self.0.oracles.reference = Some(Box::new(move |tensors| compute(tensors).into_expected()));
        self
    }

    /// An older launcher as the reference, in place of a closure. It runs on the simulator, whatever the device under
    /// test, and each element's bound is derived from the operations that gave it.
    ///
    /// So the kernel may fuse its steps and add in another order, and needs no tolerance. An element that came through a
    /// bit trick or through the host has no bound.
    pub fn reference_kernel<R: KernelReturn>(
        mut self,
        launch: impl Fn(&Client, &Tensors<TensorHandle>) -> R + 'a,
    ) -> Self {
        (self.0.oracles.reference, self.0.oracles.is_plain) = (None, false);
        self.0.oracles.reference_kernel = Some(Launcher::new(launch));
        self
    }

    /// Something that must hold of the inputs and outputs, such as "rows sum to 1".
    pub fn property<R: PropertyReturn>(
        mut self,
        name: &str,
        holds: impl Fn(&Tensors<RealTensor>) -> R + 'a,
    ) -> Self {
        let properties = &mut self.0.oracles.properties;
        properties.push((name.into(), Box::new(move |tensors| holds(tensors).into_result())));
        self
    }

    /// Samples that must be independent draws from a distribution. `samples` takes them from the inputs and
    /// outputs, and says from which.
    ///
    /// Each case is launched twice, with [`Params::seed`] and with the next seed, and the two must be independent too.
    /// A right kernel fails this with a chance under 1e-6, even in a million cases.
    pub fn random(
        mut self,
        name: &str,
        samples: impl Fn(&Tensors<RealTensor>) -> (RealTensor, Distribution) + 'a,
    ) -> Self {
        self.0.oracles.random.push((name.into(), Box::new(samples)));
        self
    }

    /// Lets the simulator pass over one kind of finding in this check. The summary gives the reason.
    pub fn allow(mut self, finding: FindingKind, reason: &str) -> Self {
        self.0.oracles.allowed.push((finding, reason.into()));
        self
    }

    /// Says that a case fails on `device`, such as `"sim:amd"`, or `"sim"` for every profile. The check then
    /// fails if none does. On other devices it must pass as usual.
    pub fn known_failure(mut self, device: &str, reason: &str) -> Self {
        declare(&mut self.0.known_failures, &device.trim().to_lowercase(), reason.into());
        self
    }

    /// Makes the check fail if a branch or a guard is [unreached](Summary::unreached). A real device cannot tell, and
    /// there it only says so.
    pub fn require_full_coverage(mut self) -> Self {
        self.0.requires_coverage = true;
        self
    }

    /// Says that a surviving [mutant](Self::mutants) or an [unreached](Summary::unreached) branch does not count. `name` is
    /// its whole name, such as `i < n -> i <= n`. The summary gives the reason.
    ///
    /// # Panics
    /// If the reason is empty.
    #[track_caller]
    pub fn dismiss(mut self, name: &str, reason: &str) -> Self {
        assert!(!reason.trim().is_empty(), "Check::dismiss: give a reason for `{name}`");
        declare(&mut self.0.dismissed, name.trim(), reason.into());
        self
    }

    /// Another launcher, which must agree with the first.
    ///
    /// With a [`tolerance`](Self::tolerance), they must agree within it. Without one, each must
    /// match the reference or, if there is none, they must be equal.
    pub fn same_as<R: KernelReturn>(
        mut self,
        name: &str,
        launch: impl Fn(&Client, &Tensors<TensorHandle>) -> R + 'a,
    ) -> Self {
        self.0.peers.push(Peer::Kernel(name.into(), Launcher::new(launch)));
        self
    }

    /// Another device, on which the kernel must agree as in [`same_as`](Self::same_as).
    pub fn same_on(mut self, client: Client) -> Self {
        self.0.peers.push(Peer::Device(client));
        self
    }

    /// A second run must give equal results. The simulator runs it under another schedule.
    pub fn repeatable(mut self) -> Self {
        self.0.peers.push(Peer::Rerun);
        self
    }

    /// Runs the check, and applies the policy.
    ///
    /// # Panics
    /// If a case fails, if no case ran, if an output was never checked, or if the check is declared wrongly.
    #[track_caller]
    pub fn run(self) -> Summary {
        let name = self.0.name.clone();
        let (outcome, summary) = match self.result() {
            Ok(summary) => {
                terminal::show(&format!("{summary}\n"));
                (ValidationResult::Pass.into(), summary)
            }
            Err(CheckError::NotRun(why)) => {
                assert!(
                    Config::current().policy != Policy::Strict,
                    "Test failed: {why}, and the policy is `strict`"
                );
                running::notice(NoticeCode::NotRun, "", why);
                return Summary::named(&name);
            }
            Err(error) => {
                let outcome: TestOutcome = match &error {
                    CheckError::Failed(failure) if failure.kind.is_wrong_result() => {
                        ValidationResult::Fail(error.to_string().into()).into()
                    }
                    _ => ValidationResult::Error(error.to_string().into()).into(),
                };
                (outcome, Summary::named(&name))
            }
        };
        outcome.apply_policy();
        summary
    }

    /// Runs the check, and then its cases against small changes to each kernel that it launched. The score says how many
    /// of those faults the check would have noticed.
    ///
    /// Mutants run on the simulator, whatever the device under test, and against the whole sweep, whatever the shard.
    ///
    /// # Panics
    /// As [`run`](Self::run) does.
    #[track_caller]
    pub fn mutants(mut self) -> Mutants {
        let name = self.0.name.clone();
        self.0.wants_mutants = true;
        self.run().mutants.unwrap_or_else(|| Mutants::none(&name, "the check did not pass"))
    }

    /// Runs the check, and returns what it found. No policy applies.
    #[track_caller]
    pub fn try_run(self) -> Result<Summary, CheckError> {
        let name = self.0.name.clone();
        self.result().inspect_err(|error| {
            let how = match error {
                CheckError::NotRun(_) | CheckError::DeviceLost(_) => "could not run",
                CheckError::Invalid(_) => "is invalid",
                _ => "failed",
            };
            running::note_unenforced(format!("check `{name}` {how}"));
        })
    }

    #[track_caller]
    fn result(mut self) -> Result<Summary, CheckError> {
        self.1.ran();
        known::run_all(self.0.finished(), &Config::current())
    }

    /// The kernel at these sizes, as something to [time](crate::timing). It is contiguous, with the
    /// first device, dtype, scalars and variants, and is judged at that size before it is timed.
    ///
    /// # Panics
    /// If a dim that can vary has no size, or the check is declared wrongly.
    #[track_caller]
    pub fn workload(mut self, sizes: &[(&str, usize)]) -> crate::timing::Workload<'a> {
        self.1.ran();
        timed::workload(self.0.finished(), sizes)
    }
}
