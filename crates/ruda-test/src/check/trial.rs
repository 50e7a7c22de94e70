//! Takes one case through its stages: inputs, launches and judgement.

use cubecl::client::Client;
use ruda_test_config::scope_with;
use ruda_test_sim::Context;
use ruda_test_tensor::{Arithmetic, Promise, Tolerance, Values};

use super::cases::Case;
use super::declaration::{Declaration, Launcher, Oracles, Peer, Space, validate};
use super::defect::{Defect, FailureKind, catch_panic};
use super::following::as_reference;
use super::inputs::{Inputs, Slot};
use super::judge::{self, Decoy, Evidence, Expectation, Worth};
use super::launch::{Cubes, Launched, Reach, Stop, launch};
use crate::looseness::Looseness;
use crate::{Config, HostData, Refused};

/// Enough redraws to bring f64's greatest values under 1.
const MAX_REDRAWS: u8 = 18;
/// The most redraws that thin out counts to keep their sums exact. After these, only one count in 64 is left.
const MAX_THINNINGS: u8 = 5;
/// Enough seeds for an output of one element to show truncation.
const MAX_RESEEDS: u64 = 100;

/// All that a case is tried with.
pub(super) struct Trial<'d, 'a> {
    pub space: &'d Space<'a>,
    pub kernel: &'d Launcher<'a>,
    pub peers: &'d [Peer<'a>],
    pub oracles: &'d Oracles<'a>,
}

/// The host's side of one case.
pub(super) struct Prepared {
    pub inputs: Inputs,
    pub expectation: Expectation,
}

/// A case that did not fail.
pub(super) struct Passed {
    /// See [`Inputs::identity`].
    pub identity: u64,
    /// Whether a closure asked for each scalar, and then each variant.
    pub reads: Vec<bool>,
    /// Whether a rule poisoned any element of each operand.
    pub poisoned: Vec<bool>,
    pub shown: Result<Shown, Refused>,
}

/// What a case that ran has shown.
#[derive(Default)]
pub(super) struct Shown {
    pub outputs: Vec<Evidence>,
    /// What the kernel left in each output.
    pub values: Vec<HostData>,
    /// Whether each peer, and last any reference kernel, made other launches than the kernel's, or made them on another device.
    pub peers_differ: Vec<bool>,
    pub reach: Reach,
}

/// What a reference or a generator gives, unless it panics.
fn catch_reference_panic<T>(compute: impl FnOnce() -> T) -> Result<T, Defect> {
    catch_panic(compute).map_err(|panic| {
        Defect::new(FailureKind::ReferencePanic, format_args!("the reference {panic}"))
    })
}

impl<'d, 'a> Trial<'d, 'a> {
    /// The error is the first mistake in the declaration.
    pub fn new(declaration: &'d Declaration<'a>) -> Result<Self, String> {
        let Declaration { space, peers, oracles, .. } = declaration;
        Ok(Self { space, kernel: validate(declaration)?, peers, oracles })
    }

    pub fn prepare(&self, case: &Case) -> Result<Prepared, Defect> {
        let peers = self.peers.iter().filter_map(|peer| match peer {
            Peer::Device(client) => Some(client),
            _ => None,
        });
        let mut clients = peers.chain([&case.device.client]);
        let promise = clients.clone().map(judge::promise).fold(Promise::Nearest, Ord::max);
        let arithmetic = Arithmetic {
            has_inexact_matrices: clients.any(judge::has_inexact_matrices),
            ..judge::arithmetic(self.oracles, case.dtype, promise)
        };
        let inputs = catch_reference_panic(|| Inputs::new(self.space, case))?;
        Ok(Prepared { expectation: self.expectation(case, &inputs, arithmetic)?, inputs })
    }

    /// What the reference gives in this arithmetic.
    pub fn expectation(
        &self,
        case: &Case,
        inputs: &Inputs,
        arithmetic: Arithmetic,
    ) -> Result<Expectation, Defect> {
        let Some(launcher) = &self.oracles.reference_kernel else {
            return catch_reference_panic(|| Expectation::new(self.oracles, inputs, arithmetic));
        };
        let case = Case {
            device: case.device.simulated(),
            plane_size: None,
            variation: None,
            target: None,
            ..case.clone()
        };
        let (outputs, launches) = self.scope(&case, || {
            as_reference((inputs, self.oracles), &case.device.client, launcher, arithmetic)
        })?;
        Ok(Expectation {
            launches,
            ..Expectation::of(self.oracles, inputs, arithmetic, Some(outputs))
        })
    }

    /// Makes a case's values smaller until its reference stays in range, and its counts add up exactly.
    pub fn prepare_in_range(&self, case: &mut Case) -> Result<Prepared, Defect> {
        let has_counts = case.has_values(self.space, &[Values::Counts, Values::SignedCounts]);
        let has_all_bits = case.has_values(self.space, &[Values::AllBits, Values::Subnormal]);
        let is_drawn = self.space.operands.iter().any(|(_, declared)| declared.is_swept());
        loop {
            let prepared = self.prepare(case);
            let is_too_large = match &prepared {
                Ok(Prepared { expectation, .. }) => {
                    !expectation.is_in_range
                        || has_all_bits && expectation.has_rounded_integers
                        || has_counts
                            && case.smaller < MAX_THINNINGS
                            && expectation.is_too_large_to_be_exact()
                }
                // Plain integer arithmetic panics where it overflows.
                Err(_) => has_all_bits,
            };
            if !is_too_large || !is_drawn || case.smaller >= MAX_REDRAWS {
                return prepared;
            }
            case.smaller += 1;
        }
    }

    /// Runs `launches` with the simulator set for a case.
    pub fn scope<T>(&self, case: &Case, launches: impl FnOnce() -> T) -> T {
        self.scope_in(Config::current(), case, launches)
    }

    /// As [`scope`](Self::scope), but starting from `config` and not from the current settings.
    pub fn scope_in<T>(&self, mut config: Config, case: &Case, launches: impl FnOnce() -> T) -> T {
        config.sim.seed = config.sim.seed.wrapping_add(case.schedule);
        config.sim.report_narrow_offsets |= self.space.is_large();
        config.sim.allow.extend(self.oracles.allowed.iter().map(|(kind, _)| kind));
        let settings = (case.units_per_plane(self.space), case.variation, case.target);
        let vary = |context: &mut Context| {
            (context.plane_size, context.variation, context.target) = settings
        };
        scope_with(config, vary, launches)
    }

    /// Launches the kernel and its peers, and judges them.
    pub fn run(&self, case: &Case, prepared: &Prepared) -> Result<Passed, Defect> {
        let shown = match self.scope(case, || self.run_with_peers(case, prepared)) {
            Ok(shown) => Ok(shown),
            Err(Stop::Refused(refused)) => Err(refused),
            Err(Stop::Failed(defect)) => return Err(defect),
        };
        let Inputs { params, identity, slots, .. } = &prepared.inputs;
        let reads = params.scalars.reads().chain(params.variants.reads()).collect();
        let identity = identity ^ if params.seed.is_read.get() { params.seed.value } else { 0 };
        let poisoned = slots.iter().map(|slot| slot.poisoned.contains(&true)).collect();
        Ok(Passed { identity, reads, poisoned, shown })
    }

    /// Tries each decoy that is `wanted` for an output that only properties judge. It gives the
    /// output, the decoy and whether that passed.
    pub fn decoys(
        &self,
        Prepared { inputs, expectation }: &Prepared,
        shown: &Shown,
        wanted: impl Fn(usize, Decoy) -> bool,
    ) -> Vec<(usize, Decoy, bool)> {
        let has_other_peer = self.peers.iter().any(|peer| !matches!(peer, Peer::Rerun));
        if self.oracles.has_reference() || has_other_peer {
            return Vec::new();
        }
        let judged = (0..shown.outputs.len())
            .filter(|&at| shown.outputs[at].has_property && shown.outputs[at].samples.is_none());
        let all = judged.flat_map(|at| Decoy::ALL.map(|decoy| (at, decoy)));
        let tried = all.filter(|&(at, decoy)| wanted(at, decoy)).filter_map(|(at, decoy)| {
            Some((at, decoy, decoy.passes(self.oracles, (inputs, expectation), &shown.values, at)?))
        });
        tried.collect()
    }

    /// Launches one launcher, and judges its outputs against the oracles.
    fn launch_and_judge(
        &self,
        Prepared { inputs, expectation }: &Prepared,
        client: &Client,
        launcher: &Launcher,
    ) -> Result<(Launched, Vec<Evidence>), Stop> {
        let mut launched = launch((inputs, &expectation.duties), client, launcher)?;
        let judged =
            judge::against_oracles(self.oracles, inputs, expectation, &launched.outputs, &[]);
        match launched.violation.take() {
            Some(defect) => {
                Err(Defect { diff: judged.err().and_then(|wrong| wrong.diff), ..defect }.into())
            }
            None => Ok((launched, judged?)),
        }
    }

    fn run_with_peers(&self, case: &Case, prepared: &Prepared) -> Result<Shown, Stop> {
        let own = self.launch_and_judge(prepared, &case.device.client, self.kernel);
        if let Err(Stop::Failed(defect)) = own {
            return Err(defect.into());
        }
        // A peer's fault counts even where the kernel or another peer is refused.
        let mut others = Vec::new();
        for (at, peer) in self.peers.iter().enumerate() {
            match self.run_peer(case, prepared, peer) {
                Err(Stop::Failed(defect)) => return Err(Defect { peer: Some(at), ..defect }.into()),
                other => others.push(other),
            }
        }
        let (launched, mut outputs) = own?;
        self.judge_stores(case, prepared, &launched.outputs, outputs.clone())?;
        self.judge_randomness(case, prepared, &launched.whole, &mut outputs)?;
        let (mut peers_differ, mut refusal) = (Vec::new(), None);
        for (at, (peer, other)) in self.peers.iter().zip(others).enumerate() {
            let other = match other {
                Ok(other) => other,
                Err(refused) => {
                    refusal.get_or_insert(refused);
                    continue;
                }
            };
            let is_own_device = peer.is_device(&case.device.client);
            let is_same = matches!((peer, other.cubes), (Peer::Kernel(..), Cubes::Ran(_)))
                && other.cubes == launched.cubes;
            peers_differ.push(!is_own_device && !is_same);
            let worths = self
                .agreement(prepared, peer, &launched.outputs, &other.outputs)
                .map_err(|defect| Defect { peer: Some(at), ..defect })?;
            for (evidence, (worth, looseness)) in outputs.iter_mut().zip(worths) {
                let worth = if is_own_device { worth.min(Worth::OwnDevice) } else { worth };
                evidence.add_peer((worth, looseness), matches!(peer, Peer::Rerun));
            }
        }
        if launched.cubes == Cubes::None {
            outputs.iter_mut().for_each(Evidence::ran_no_cube);
        }
        peers_differ
            .extend(prepared.expectation.launches.map(|it| launched.cubes != Cubes::Ran(it)));
        let shown =
            Shown { outputs, values: launched.outputs, peers_differ, reach: launched.reach };
        refusal.map_or(Ok(shown), Err)
    }

    /// Fails a kernel whose stores truncate where they should round. A small output has too few elements to show that,
    /// so if its roundings look suspect, the case is run with more seeds.
    fn judge_stores(
        &self,
        case: &Case,
        Prepared { inputs, expectation }: &Prepared,
        outputs: &[HostData],
        mut evidence: Vec<Evidence>,
    ) -> Result<(), Defect> {
        for step in 1..=MAX_RESEEDS {
            if !evidence.iter().any(|each| each.roundings.are_suspect()) {
                break;
            }
            let reseeded = Case { seed: case.seed.wrapping_add(step), ..case.clone() };
            let Ok(other) = self.prepare(&reseeded) else { break };
            let Ok((_, more)) = self.launch_and_judge(&other, &case.device.client, self.kernel)
            else {
                break;
            };
            for (each, more) in evidence.iter_mut().zip(more) {
                each.roundings.join(more.roundings);
            }
            if evidence.iter().any(|each| each.roundings.are_truncated()) {
                let judged =
                    judge::against_oracles(self.oracles, inputs, expectation, outputs, &evidence);
                let why = format!(
                    "\nit is never rounded away from zero, under {step} more seeds either, so the store truncates"
                );
                return judged
                    .map(drop)
                    .map_err(|defect| Defect { text: defect.text + &why, ..defect });
            }
        }
        Ok(())
    }

    /// Launches again with the next seed, if anything is to be random.
    fn judge_randomness(
        &self,
        case: &Case,
        Prepared { inputs, expectation }: &Prepared,
        outputs: &[HostData],
        evidence: &mut [Evidence],
    ) -> Result<(), Stop> {
        if self.oracles.random.is_empty() || !expectation.is_in_range {
            return Ok(());
        }
        let next = catch_panic(|| Inputs::under_next_seed(self.space, case)).map_err(|_| {
            Defect::new(FailureKind::ReferencePanic, "a generator panicked under the next seed")
        })?;
        let whole = launch((&next, &expectation.duties), &case.device.client, self.kernel)?.whole;
        let launches = [(inputs, outputs), (&next, &whole)];
        Ok(judge::against_distributions(self.oracles, expectation, launches, evidence)?)
    }

    fn run_peer(&self, case: &Case, prepared: &Prepared, peer: &Peer) -> Result<Launched, Stop> {
        let judged = |client, launcher| {
            self.launch_and_judge(prepared, client, launcher).map(|(launched, _)| launched)
        };
        match peer {
            Peer::Kernel(_, other) => judged(&case.device.client, other),
            Peer::Device(client) => judged(client, self.kernel),
            Peer::Rerun => {
                let mut reordered = Config::current().sim;
                reordered.seed = reordered.seed.wrapping_add(case.seed).wrapping_add(1);
                reordered.scope(|| judged(&case.device.client, self.kernel))
            }
        }
    }

    /// What a peer's agreement proves of each output. With a reference the list is empty: only the reference counts then.
    fn agreement(
        &self,
        Prepared { inputs, expectation }: &Prepared,
        peer: &Peer,
        kernel: &[HostData],
        other: &[HostData],
    ) -> Result<Vec<(Worth, Looseness)>, Defect> {
        let has_reference = self.oracles.has_reference();
        let tolerance = |slot: &Slot| match (peer, slot.tolerance(self.oracles)) {
            (Peer::Rerun, _) => Some(Tolerance::Epsilon(0.0)),
            _ if !expectation.is_in_range => None,
            (_, Some(own)) => Some(own.0.clone()),
            (_, None) => (!has_reference).then_some(Tolerance::Epsilon(0.0)),
        };
        let worths = judge::against_kernel(inputs, tolerance, kernel, other)?;
        Ok(if has_reference { Vec::new() } else { worths })
    }
}
