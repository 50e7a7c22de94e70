//! From a case to the values that it gives a kernel. No device takes part.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use ruda_test_tensor::oracle::Intermediates;
use ruda_test_tensor::reference::RealTensor;
use ruda_test_tensor::{
    Arithmetic, Format, Indices, Layout, oracle, poisoned, sweep_range, sweep_values,
};

use super::cases::{Case, Form};
use super::declaration::{
    Declared, Expected, Generator, LayoutChoice, Oracles, Params, Seed, Space, Tensors, position,
};
use crate::element::host_dtype;
use crate::input::host_values;
use crate::or_panic::or_panic;
use crate::{DataKind, HostData, StrideSpec, Tolerance, seed};

/// What derived inputs and rules are computed in. Only their values count.
const WIDE: Arithmetic = Arithmetic::of(Format::F64);

/// One operand of one case.
#[derive(Clone)]
pub(super) struct Slot {
    pub name: String,
    pub form: Form,
    pub is_output: bool,
    /// The operand whose memory it uses: itself, unless it is in place.
    pub owner: usize,
    /// Its values before the kernel runs, unless it is all poison. They are not packed, scaled or poisoned.
    pub data: Option<HostData>,
    /// Whether a rule poisons each element. It is empty where there is no rule.
    pub poisoned: Vec<bool>,
    /// The operands that scale it, each with the extents of a block.
    pub scales: Vec<(String, Vec<usize>)>,
    pub tolerance: Option<Tolerance>,
    pub is_unordered: bool,
    pub is_derived: bool,
}

impl Slot {
    /// The tolerance that the test has given this operand, or else the whole check.
    pub fn tolerance<'a>(&'a self, oracles: &'a Oracles) -> Option<&'a Tolerance> {
        self.tolerance.as_ref().or(oracles.tolerance.as_ref())
    }

    /// Whether a diff of it has each element where the kernel wrote it, neither sorted nor unpacked.
    pub fn keeps_places(&self) -> bool {
        !self.is_unordered && self.form.packed.is_none()
    }

    /// What a device is given.
    pub fn stored(&self) -> Option<HostData> {
        let data = self.shown()?;
        let Some((_, packing)) = &self.form.packed else { return Some(data) };
        Some(HostData(packing.pack(&data.0)))
    }

    /// Its values, with their poison.
    pub fn shown(&self) -> Option<HostData> {
        let data = self.data.as_ref()?;
        Some(if self.poisoned.is_empty() {
            data.clone()
        } else {
            HostData(poisoned(&data.0, &self.poisoned))
        })
    }
}

#[derive(Clone)]
pub(super) struct Inputs {
    pub params: Params,
    pub slots: Vec<Slot>,
    /// Whether each derived input fits its dtype.
    pub is_in_range: bool,
    /// Two cases on one device are the same if this is, unless a closure reads their seeds.
    pub identity: u64,
}

impl Inputs {
    /// A generator of the test's own may panic.
    pub fn new(space: &Space, case: &Case) -> Self {
        Self::given(space, case, case.params(space))
    }

    /// The same, but for the seed that closures read, which is the next one.
    pub fn under_next_seed(space: &Space, case: &Case) -> Self {
        let mut params = case.params(space);
        params.seed = Rc::new(Seed { value: params.seed.value.wrapping_add(1), ..Seed::default() });
        Self::given(space, case, params)
    }

    fn given(space: &Space, case: &Case, params: Params) -> Self {
        let mut identity = DefaultHasher::new();
        let scalars: Vec<u64> = case.scalars.iter().map(|value| value.to_bits()).collect();
        (case.dtype, space.present(&case.dims), scalars, &case.variants).hash(&mut identity);
        let forms = case.forms(space, &params);
        let mut inputs = Self { params, slots: Vec::new(), is_in_range: true, identity: 0 };
        for (at, form) in forms.into_iter().enumerate() {
            let ((name, declared), owner) = (&space.operands[at], case.owner(at));
            (owner, form.strides(), form.layout == LayoutChoice::Offset).hash(&mut identity);
            let data =
                declared.has_data().then(|| inputs.values((space, case), &form, &mut identity));
            let Declared { operand, is_output } = declared;
            inputs.slots.push(Slot {
                name: name.clone(),
                form,
                is_output: *is_output,
                owner,
                data,
                poisoned: Vec::new(),
                scales: operand.scales.clone(),
                tolerance: operand.tolerance.clone(),
                is_unordered: operand.is_unordered,
                is_derived: matches!(operand.generator, Some(Generator::Derived)),
            });
        }
        for (at, (name, declared)) in space.operands.iter().enumerate() {
            if let Some(rule) = &declared.operand.poison {
                let (tensors, slot) = (inputs.wide(), &mut inputs.slots[at]);
                let layout = or_panic(name, Layout::row_major(&slot.form.shape));
                layout.for_each_index(&mut |index| slot.poisoned.push(rule(&tensors, index)));
            }
        }
        Self { identity: identity.finish(), ..inputs }
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.is_output)
    }

    /// The operands that hold data, by name.
    pub fn data(&self) -> impl Iterator<Item = (&str, &HostData)> {
        self.slots.iter().filter_map(|slot| Some((&*slot.name, slot.data.as_ref()?)))
    }

    /// Tensors as a reference or a property takes them: any `results` in the order of the outputs, and then the data.
    pub fn reals(
        &self,
        results: &[HostData],
        real: impl Fn(&HostData) -> RealTensor,
    ) -> Tensors<RealTensor> {
        let scaled = |slot: &Slot, host: &HostData| {
            slot.scales.iter().fold(real(host), |values, (name, block)| {
                let Some(scales) = self.data().find(|(other, _)| other == name).map(|(_, host)| real(host)) else { return values };
                let scale = |at: &[usize]| match block.is_empty() {
                    true => scales.elements()[0],
                    false => scales[&Vec::from_iter(at.iter().zip(block).map(|(at, block)| at / block))[..]],
                };
                RealTensor::from_fn(values.shape(), |at| values[at] * scale(at))
            })
        };
        // An output that accumulates is found by its name before the data that it started from.
        let hosts = self
            .outputs()
            .zip(results)
            .chain(self.slots.iter().filter_map(|slot| Some((slot, slot.data.as_ref()?))));
        let tensors =
            hosts.map(|(slot, host)| (slot.name.clone(), (scaled(slot, host), host.clone())));
        Tensors::new(&self.params, tensors)
    }

    fn wide(&self) -> Tensors<RealTensor> {
        self.reals(&[], |host| oracle::input(&host.0, WIDE))
    }

    /// What a closure of the test's makes of the inputs so far.
    fn derived(&mut self, space: &Space, name: &str, form: &Form) -> HostData {
        let at = position(&space.derivations, name).expect("it was declared with one");
        let derive = &space.derivations[at].1;
        let (shape, dtype) = form.unpacked();
        let host = match &derive(&self.wide())[..] {
            [Expected::Plain(host)] => host.clone(),
            [Expected::Bounded(tensor)] => {
                let dtype = or_panic(name, host_dtype(dtype));
                self.is_in_range &= oracle::is_in_range(tensor, dtype, Intermediates::MustFit);
                HostData(oracle::values(tensor))
            }
            _ => panic!("the derived input `{name}` must be one `RealTensor` or `HostData`"),
        };
        let [a, b] = [host.shape(), shape].map(|shape| shape.iter().filter(|&&extent| extent != 1));
        assert!(
            a.eq(b),
            "the derived input `{name}` has shape {:?}, but it is declared as {shape:?}",
            host.shape()
        );
        host
    }

    /// The values of the next operand. What sets them apart from another case's goes into `identity`.
    fn values(
        &mut self,
        (space, case): (&Space, &Case),
        form: &Form,
        identity: &mut impl Hasher,
    ) -> HostData {
        let ((name, declared), choice) =
            (&space.operands[self.slots.len()], case.operands[self.slots.len()]);
        // An operand's values do not depend on what else is declared.
        let (seed, (shape, element)) = (seed::named(case.seed, name), form.unpacked());
        let (logical, dtype) =
            (or_panic(name, Layout::row_major(shape)), or_panic(name, host_dtype(element)));
        let given = |tensor| DataKind::Host(HostData(tensor));
        let (data, is_seeded) = match &declared.operand.generator {
            Some(Generator::Data(generator)) => (generator(&self.params, seed), false),
            Some(Generator::Range(range)) => {
                let (lo, hi) = range(&self.params);
                (given(sweep_range((lo, hi), seed, &logical, dtype)), lo < hi)
            }
            Some(Generator::Indices(indices, dim)) => {
                let len = dim.as_ref().map_or(0, |dim| self.params.dim(dim));
                let drawn = or_panic(name, indices.draw(shape, len, seed));
                let ignored = match indices {
                    Indices::Labels(ignored) => Some(*ignored as f64),
                    _ => None,
                };
                for value in drawn.to_f64().into_iter().reduce(f64::max).into_iter().chain(ignored)
                {
                    let stored = HostData::from_vec([1], vec![value]).0.cast(dtype).to_f64();
                    assert!(stored == [value], "{name}: {element} cannot hold {value}");
                }
                (given(drawn), false)
            }
            Some(Generator::Codes) => (
                given(form.packed.as_ref().expect("only words hold codes").1.random(shape, seed)),
                true,
            ),
            Some(Generator::Derived) => (DataKind::Host(self.derived(space, name, form)), false),
            None => {
                (choice.values, choice.special).hash(identity);
                let seeds = (seed, case.smaller);
                (given(sweep_values(choice.values, choice.special, seeds, &logical, dtype)), true)
            }
        };
        let data = match (data, choice.planted) {
            (DataKind::Host(host), Some(planted)) => {
                (planted.value.to_bits(), planted.has_itself).hash(identity);
                let range = match &declared.operand.generator {
                    Some(Generator::Range(range)) => range(&self.params),
                    _ => (f64::MIN, f64::MAX),
                };
                given(planted.among(&host.0.cast(dtype), range, seed))
            }
            (data, _) => data,
        };
        // Of all layouts, only one with a stride of 0 changes the values.
        let stride = match form.layout {
            LayoutChoice::Broadcast(_) | LayoutChoice::Own(_) if form.packed.is_none() => {
                form.stride(0)
            }
            _ => StrideSpec::RowMajor,
        };
        let mut host = or_panic(name, host_values(shape, &stride, element, &data));
        if let Some((_, packing)) = &form.packed {
            host = HostData(packing.unpack(&packing.pack(&host.0), shape));
        }
        if is_seeded {
            seed.hash(identity);
        } else {
            let mut bytes = vec![0; host.len() * dtype.size()];
            host.0.write_as(dtype, &mut bytes);
            bytes.hash(identity);
        }
        host
    }
}
