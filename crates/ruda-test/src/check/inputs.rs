//! From a case to the values that it gives a kernel. No device takes part.

use std::hash::{DefaultHasher, Hash, Hasher};

use ruda_test_tensor::{Layout, sweep_range, sweep_values};

use super::cases::{Case, Form};
use super::declaration::{Declared, Generator, LayoutChoice, Params, Space};
use crate::element::host_dtype;
use crate::input::host_values;
use crate::or_panic::or_panic;
use crate::{DataKind, HostData, StrideSpec, seed};

/// One operand of one case.
pub(super) struct Slot {
    pub name: String,
    pub form: Form,
    pub is_output: bool,
    /// The operand whose memory it uses: itself, unless it is in place.
    pub owner: usize,
    /// What it holds before the kernel runs, unless that is poison.
    pub data: Option<HostData>,
}

pub(super) struct Inputs {
    pub params: Params,
    pub slots: Vec<Slot>,
    /// Two cases on one device are the same if this is.
    pub identity: u64,
}

impl Inputs {
    /// A generator of the test's own may panic.
    pub fn new(space: &Space, case: &Case) -> Self {
        let (params, mut identity) = (case.params(space), DefaultHasher::new());
        let scalars: Vec<u64> = case.scalars.iter().map(|value| value.to_bits()).collect();
        (case.dtype, &case.dims, scalars, &case.variants).hash(&mut identity);
        let mut slots = Vec::new();
        for (at, form) in case.forms(space, &params).into_iter().enumerate() {
            let ((name, declared), owner) = (&space.operands[at], case.owner(at));
            (owner, form.strides(), form.layout == LayoutChoice::Offset).hash(&mut identity);
            let data = declared
                .has_data()
                .then(|| values(&params, (name, declared), case, at, &form, &mut identity));
            slots.push(Slot {
                name: name.clone(),
                form,
                is_output: declared.is_output,
                owner,
                data,
            });
        }
        Self { params, slots, identity: identity.finish() }
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.is_output)
    }

    /// The operands that hold data, by name.
    pub fn data(&self) -> impl Iterator<Item = (&str, &HostData)> {
        self.slots.iter().filter_map(|slot| Some((&*slot.name, slot.data.as_ref()?)))
    }
}

/// An operand's values. What sets them apart from another case's goes into `identity`.
fn values(
    params: &Params,
    (name, declared): (&str, &Declared),
    case: &Case,
    at: usize,
    form: &Form,
    identity: &mut impl Hasher,
) -> HostData {
    let (choice, dtype) = (case.operands[at], or_panic(name, host_dtype(form.dtype)));
    // An operand's values do not depend on what else is declared.
    let seed = seed::named(case.seed, name);
    let logical = or_panic(name, Layout::row_major(&form.shape));
    let (data, is_seeded) = match &declared.operand.generator {
        Some(Generator::Data(generator)) => (generator(params, seed), false),
        Some(Generator::Range(range)) => {
            let (lo, hi) = range(params);
            (DataKind::Host(HostData(sweep_range((lo, hi), seed, &logical, dtype))), lo < hi)
        }
        None => {
            (choice.values, choice.special).hash(identity);
            let draw = (seed, case.smaller);
            let values = sweep_values(choice.values, choice.special, draw, &logical, dtype);
            (DataKind::Host(HostData(values)), true)
        }
    };
    // Of all layouts, only one with a stride of 0 changes the values.
    let stride = match form.layout {
        LayoutChoice::Broadcast(_) | LayoutChoice::Own(_) => form.stride(0),
        _ => StrideSpec::RowMajor,
    };
    let host = or_panic(name, host_values(&form.shape, &stride, form.dtype, &data));
    if is_seeded {
        seed.hash(identity);
    } else {
        let mut bytes = vec![0; host.len() * dtype.size()];
        host.0.write_as(dtype, &mut bytes);
        bytes.hash(identity);
    }
    host
}
