//! Puts faults into words.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::{Bound, Fault, Found, Sink, Witness};
use ruda_test_engine::program::{Action, MemoryId, Place, Program, Site, SiteId, Space};
use ruda_test_engine::taint::{Cause, Taint};
use ruda_test_engine::{Job, Outcome};

use crate::finding::{Access, Finding, FindingKind};

/// What is known of the test tensor in an allocation.
#[derive(Debug, Default)]
pub(crate) struct Label {
    pub name: Option<String>,
    /// The bytes of an element.
    pub element_size: Option<usize>,
}

pub(crate) struct Reporter<'a> {
    pub job: &'a Job<'a>,
    pub kernel: &'a str,
    /// By allocation.
    pub labels: Vec<&'a Label>,
}

/// The parts of a finding that depend on its fault.
struct Words {
    place: Option<Place>,
    element: Option<u64>,
    summary: String,
    accesses: Vec<Access>,
    fix: String,
}

impl Reporter<'_> {
    pub fn findings(&self, outcome: &Outcome) -> Vec<Finding> {
        let (cubes, limits) = (self.job.cubes(), self.job.options.limits);
        let mut findings = Vec::from_iter(outcome.faults.iter().map(|&found| self.finding(found)));
        if outcome.too_many_cubes {
            findings.push(Finding {
                kind: FindingKind::StepLimit,
                kernel: self.kernel.into(),
                memory: None,
                element: None,
                summary: format!("a cube count of {:?} passes the budget of {} cubes", self.job.cube_count, limits.cubes),
                accesses: Vec::new(),
                count: 1,
                fix: "check how the count is computed; if it is right, raise `cube-limit` under [sim], or RUDA_TEST_SIM_CUBE_LIMIT".into(),
            });
        } else if let Some((begun, last)) = outcome.stopped_after.zip(findings.last_mut()) {
            last.fix += &format!(
                "\n  note: the launch was stopped in cube {begun} of {cubes}; to count every fault, raise `step-limit` under [sim], or RUDA_TEST_SIM_STEP_LIMIT"
            );
        }
        findings
    }

    fn program(&self) -> &Program {
        self.job.program()
    }

    fn finding(&self, Found { at, fault, count }: Found) -> Finding {
        let Words { place, element, summary, accesses, fix } = match fault {
            Fault::OutOfBounds { index, count, bound, wrapped } => {
                self.out_of_bounds(at, index, count, bound, wrapped)
            }
            Fault::Marked { taint, sink } => self.marked(at, taint, sink),
            Fault::Race { earlier, byte, same_value } => self.race(earlier, at, byte, same_value),
            _ => self.simple(at, fault),
        };
        let (kernel, memory) = (self.kernel.into(), place.map(|place| self.name(place)));
        Finding {
            kind: FindingKind::of(fault.kind()),
            kernel,
            memory,
            element,
            summary,
            accesses,
            count,
            fix,
        }
    }

    fn site(&self, site: SiteId) -> &Site {
        &self.program().sites[site.0]
    }

    fn place(&self, site: SiteId) -> Option<Place> {
        self.site(site).place.map(|(place, _)| place)
    }

    fn name(&self, place: Place) -> String {
        let program = self.program();
        let MemoryId(number) = match place {
            Place::Array(array) => return program.arrays[array.0].name.clone(),
            Place::Memory(memory) => memory,
        };
        let label = self
            .job
            .buffers
            .get(number)
            .and_then(|buffer| self.labels[buffer.region].name.as_deref());
        let given = label.map(str::to_owned).or_else(|| program.memories[number].name.clone());
        given.unwrap_or_else(|| match number.checked_sub(self.job.buffers.len()) {
            Some(shared) => format!("shared{shared}"),
            None => format!("arg{number}"),
        })
    }

    /// `x[3]`, for the memory that `site` accesses.
    fn element(&self, site: SiteId, index: impl std::fmt::Display) -> String {
        format!("{}[{index}]", self.place(site).map(|place| self.name(place)).unwrap_or_default())
    }

    /// The element that `site` accesses at `byte` of its allocation.
    fn index_at(&self, site: SiteId, byte: usize) -> u64 {
        let Some((Place::Memory(memory), size)) = self.site(site).place else { return byte as u64 };
        (byte.saturating_sub(self.job.buffers.get(memory.0).map_or(0, |buffer| buffer.start))
            / size) as u64
    }

    /// `lane 3 of `, if `site` accesses vectors.
    fn lane_at(&self, site: SiteId, byte: usize) -> String {
        let Some((Place::Memory(memory), size)) = self.site(site).place else {
            return String::new();
        };
        let scalar = self.program().memories[memory.0].scalar_size;
        let byte =
            byte.saturating_sub(self.job.buffers.get(memory.0).map_or(0, |buffer| buffer.start));
        if size > scalar { format!("lane {} of ", byte % size / scalar) } else { String::new() }
    }

    fn space(&self, site: SiteId) -> Option<Space> {
        let Some(Place::Memory(memory)) = self.place(site) else { return None };
        Some(self.program().memories[memory.0].space)
    }

    pub fn source(&self, site: SiteId) -> Vec<String> {
        self.program()
            .source
            .render(self.site(site).statement, self.site(site).block, &|place| self.name(place))
    }

    fn access(&self, role: &str, at: Witness) -> Access {
        let plane_size = self.job.hardware.plane_size as u32;
        let (plane, unit) = match at.agent {
            Agent::Unit(unit) | Agent::Copy(unit) => (unit as u32 / plane_size, Some(unit as u32)),
            Agent::Plane(plane) => (plane as u32, None),
        };
        let (source, location) = (self.source(at.site), self.site(at.site).location.clone());
        Access {
            role: role.into(),
            cube: self.job.cube_position(at.cube),
            plane: Some(plane),
            unit,
            source,
            location,
        }
    }

    fn verb(&self, at: Witness) -> String {
        let verb = match self.site(at.site).action {
            Action::Write => "write",
            Action::AtomicRead => "atomic read",
            Action::AtomicWrite => "atomic write",
            _ => "read",
        };
        if matches!(at.agent, Agent::Copy(_)) {
            format!("asynchronous {verb}")
        } else {
            verb.into()
        }
    }

    fn out_of_bounds(
        &self,
        at: Witness,
        index: u64,
        count: u64,
        bound: Bound,
        wrapped: Taint,
    ) -> Words {
        let (from, len, within) = match bound {
            Bound::Memory { len: 1 } => (0, 1, "which has 1 element".into()),
            Bound::Memory { len } => (0, len, format!("which has {len} elements")),
            Bound::Slice { start, len } => {
                (start, len, format!("outside its slice {start}..{}", start.saturating_add(len)))
            }
        };
        let exact = i128::from(index) + (i128::from(wrapped.detail()) << 32);
        let range = if count > 1 {
            format!("{exact}..{}", exact + i128::from(count))
        } else {
            exact.to_string()
        };
        let memory = self.place(at.site).and_then(|place| {
            if let Place::Memory(memory) = place { Some(memory.0) } else { None }
        });
        let sizes = memory.and_then(|at| {
            Some((
                self.labels[self.job.buffers.get(at)?.region].element_size?,
                self.program().memories[at].scalar_size,
            ))
        });
        let fix = match exact < i128::from(from) {
            _ if let Some((held, taken)) = sizes.filter(|(held, taken)| held < taken) => {
                format!(
                    "the tensor has elements of {held} bytes, but the kernel takes {taken}; do their types match?"
                )
            }
            true => "the index lies before the start; guard the subtraction that made it".into(),
            false if count > 1 => format!(
                "the last tile or copy must fit the {len} elements; pad the memory, or take the tail element by element"
            ),
            false => "guard the access so that its index stays under the length, or make the memory larger".into(),
        };
        let summary = format!("{} of {}, {within}", self.verb(at), self.element(at.site, range));
        Words {
            place: self.place(at.site),
            element: Some(index),
            summary,
            accesses: vec![self.access(&self.verb(at), at)],
            fix,
        }
    }

    fn marked(&self, at: Witness, taint: Taint, sink: Sink) -> Words {
        let (origin, detail) = (taint.site(), taint.detail());
        let (effect, sink_index) = match sink {
            Sink::Branch => ("decides a branch".into(), None),
            Sink::Address { index } => {
                (format!("is used in the address of {}", self.element(at.site, index)), Some(index))
            }
            Sink::Store { index } => {
                (format!("reaches {}", self.element(at.site, index)), Some(index))
            }
        };
        let (mut place, mut element) = (self.place(at.site), sink_index);
        let name =
            || self.place(origin).map(|place| self.name(place)).unwrap_or_else(|| "a value".into());
        let (subject, role, fix) = match (taint.cause(), self.site(origin).action) {
            (Some(Cause::Wrapped), _) => {
                let exact = sink_index
                    .filter(|_| detail != 0)
                    .map(|index| i128::from(index) + (i128::from(detail) << 32));
                let exact = exact
                    .map(|exact| format!(" (without it, the index is {exact})"))
                    .unwrap_or_default();
                let fix = "compute the index in 64 bits (`address_type = \"u64\"`), or mask it if it is meant to wrap";
                (format!("a value that wrapped around 32 bits{exact}"), "wrapped", fix)
            }
            (Some(Cause::DividedByZero), _) => (
                "the result of an integer division by zero".into(),
                "divided by zero",
                "test the divisor, or select the result away where it is zero",
            ),
            (_, Action::Shuffle) => {
                (place, element) = (None, None);
                let fix = "select the result away where that lane is inactive or absent; take the plane's size from `PLANE_DIM`";
                (
                    format!("a shuffle from lane {detail}, which is inactive or absent,"),
                    "shuffled",
                    fix,
                )
            }
            (_, Action::Metadata) => {
                (place, element) = (self.place(origin), None);
                (
                    format!("axis {detail} of {}, which has no such axis,", name()),
                    "read",
                    "pass a tensor of the rank that the kernel expects",
                )
            }
            (_, Action::Declare) => {
                (place, element) = (self.place(origin), None);
                (
                    format!("{}, which was never assigned,", name()),
                    "declared",
                    "assign it on every path before it is used",
                )
            }
            _ => {
                let index = self.index_at(origin, detail as usize);
                (place, element) = (self.place(origin), Some(index));
                let fix = match self.space(origin) {
                    Some(Space::Shared) => {
                        "fill every entry that is read, the tail too, and call `sync_cube()` before reading it"
                    }
                    _ => {
                        "write it first, as new memory does not start as zeros, or select it away; if it is a gap in an input, the kernel may be ignoring strides; if it is in an output, check the order of the arguments"
                    }
                };
                (
                    format!(
                        "{}{}, which was never written,",
                        self.lane_at(origin, detail as usize),
                        self.element(origin, index)
                    ),
                    "read",
                    fix,
                )
            }
        };
        // The value may have come from another unit, through memory or a shuffle.
        let origin =
            Access { plane: None, unit: None, ..self.access(role, Witness { site: origin, ..at }) };
        Words {
            place,
            element,
            summary: format!("{subject} {effect}"),
            accesses: vec![origin, self.access("used", at)],
            fix: fix.into(),
        }
    }

    fn race(&self, earlier: Witness, later: Witness, byte: usize, same_value: bool) -> Words {
        let accesses = [earlier, later].map(|at| self.access(&self.verb(at), at));
        let is_global = self.space(later.site) == Some(Space::Global);
        let both_write = [earlier, later].iter().all(|at| self.site(at.site).action.writes());
        let statements =
            accesses.each_ref().map(|access| access.source.last().map_or("", |line| line.trim()));
        let updates = |read: &str, write: &str| write.starts_with(&format!("{read} = {read} "));
        let is_update =
            updates(statements[0], statements[1]) || updates(statements[1], statements[0]);
        let has_fences = self.job.hardware.orders_cubes;
        let (who, fix) = if earlier.cube != later.cube && self.program().fences && !has_fences {
            (
                "two cubes",
                "this device lacks `device_memory_scope`, so nothing orders two cubes; use two launches there",
            )
        } else if earlier.cube != later.cube
            && !is_update
            && self.program().buffers().any(|memory| memory.atomic)
        {
            (
                "two cubes",
                "to pass data between cubes, call `sync_storage()` before the atomic that announces it, and after the one that sees it",
            )
        } else if earlier.cube != later.cube {
            (
                "two cubes",
                "give each cube its own elements, use atomics, or split the work into two launches",
            )
        } else if matches!(earlier.agent, Agent::Copy(_)) {
            (
                "an asynchronous copy and a unit",
                "wait on the copy's `Barrier` first; `sync_cube()` does not complete a copy",
            )
        } else if is_update {
            ("two units", "units update one element together; use an atomic, or let one unit do it")
        } else if both_write && earlier.site == later.site {
            ("two units", "give each unit its own element, let one unit write, or use an atomic")
        } else if is_global && !self.job.hardware.cube_barrier_orders_global {
            (
                "two units",
                "put `sync_storage()` between the two; on this device `sync_cube()` orders shared memory only",
            )
        } else if accesses[0].plane == accesses[1].plane {
            (
                "two units of one plane",
                "put `sync_plane()` or `sync_cube()` between the two; a plane need not run in lockstep",
            )
        } else {
            (
                "two units",
                "put `sync_cube()` between the two, where every unit of the cube reaches it",
            )
        };
        let (index, what) = (
            self.index_at(later.site, byte),
            if same_value { "write the same value to" } else { "access" },
        );
        let summary =
            format!("{who} {what} {} with nothing to order them", self.element(later.site, index));
        Words {
            place: self.place(later.site),
            element: Some(index),
            summary,
            accesses: accesses.into(),
            fix: fix.into(),
        }
    }

    fn simple(&self, at: Witness, fault: Fault) -> Words {
        let (units, plane_size) = (self.program().units(), self.job.hardware.plane_size as u32);
        let memory = self.place(at.site).map(|place| self.name(place)).unwrap_or_default();
        let (verb, mut element, mut other) = (self.verb(at), None, None);
        let (summary, role, fix) = match fault {
            Fault::Misaligned { index, byte, needed } => {
                element = Some(index);
                let summary = format!(
                    "{verb} of {} needs an address that is a multiple of {needed} bytes, but lies {} past one",
                    self.element(at.site, index),
                    byte % needed
                );
                (
                    summary,
                    &*verb,
                    "use narrower vectors where the start of the data is not aligned, or align it",
                )
            }
            Fault::Regrouped { start, width } => {
                element = Some(start);
                let summary = format!(
                    "a slice that starts at {} is regrouped by {width}, so its start is rounded down",
                    self.element(at.site, start)
                );
                (
                    summary,
                    &*verb,
                    "choose a vector size that divides the slice's start and the row stride",
                )
            }
            Fault::MatrixStride { bytes, needed } => (
                format!(
                    "the rows of a matrix in {memory} lie {bytes} bytes apart, not a multiple of {needed}"
                ),
                &*verb,
                "pad the rows, or stage the tile in shared memory",
            ),
            Fault::BarrierNotInitialized => (
                "a `Barrier` is used before it is initialized".into(),
                "used",
                "let one unit call `init_manual`, then call `sync_cube()`",
            ),
            Fault::Diverged { arrived, absent, elsewhere } => {
                other = elsewhere.map(|site| {
                    self.access(
                        "another barrier reached",
                        Witness { site, agent: Agent::Unit(absent), ..at },
                    )
                });
                let fate = if other.is_some() { "waits at another" } else { "ends without it" };
                let summary = format!(
                    "only {arrived} of {units} units reach a barrier; unit {absent} {fate}"
                );
                (
                    summary,
                    "reached",
                    "move the barrier out of the branch, loop or early exit that differs between units, and guard only the accesses",
                )
            }
            Fault::PartialPlane { active } => {
                let summary = format!(
                    "only {active} of a plane's {plane_size} units reach a matrix operation"
                );
                (
                    summary,
                    "reached",
                    "branch on whole planes only, and make the cube a multiple of the plane's size",
                )
            }
            Fault::UnevenPlane => {
                let summary =
                    "the units of a plane give a matrix operation different addresses or strides"
                        .into();
                (
                    summary,
                    "reached",
                    "derive them from `PLANE_POS` and `PLANE_DIM`, not from a fixed plane size",
                )
            }
            Fault::Deadlock => (
                "units wait on a `Barrier` whose phase can never complete".into(),
                "waited on",
                "make its arrival count match the units that arrive in each phase",
            ),
            _ => {
                let summary =
                    format!("a cube passed its budget of {} steps", self.job.options.limits.steps);
                (
                    summary,
                    "still looping",
                    "if the loop should end, check its condition; if it is only long, raise `step-limit` under [sim], or RUDA_TEST_SIM_STEP_LIMIT",
                )
            }
        };
        let accesses = [self.access(role, at)].into_iter().chain(other).collect();
        Words { place: self.place(at.site), element, summary, accesses, fix: fix.into() }
    }
}
