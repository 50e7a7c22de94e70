//! Asks the simulator how an element of a tensor came by its value.

use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_records::Picture;
use ruda_test_sim::{BufferId, Element, Expected, Explanation, Recording};
use ruda_test_tensor::{Tensor, TensorFilter, Tolerance, compare, ranges, selected};

/// A tensor in the simulator's memory, with the launches that led to it.
#[derive(Clone)]
pub(crate) struct Provenance {
    launches: Recording,
    /// Its buffer, and the byte at which it starts there.
    memory: (BufferId, usize),
    /// The launcher had the values of its inputs on the host.
    pub had_host: bool,
}

/// One element of a tensor, and what it should hold.
pub(crate) struct Subject {
    pub index: Vec<usize>,
    pub expected: Option<Expected>,
}

impl Subject {
    /// The first wrong element that the filter selects, or the first that it selects if none of those is wrong.
    pub fn of(
        got: &Tensor,
        expected: &Tensor,
        tolerance: &Tolerance,
        filter: &TensorFilter,
    ) -> Option<Self> {
        let whole = TensorFilter::default();
        let filter = if selected(filter, got.shape()).is_ok() { filter } else { &whole };
        let Some(mismatches) = compare(got, expected, tolerance, filter).ok()?.mismatches else {
            let index = selected(filter, got.shape()).ok()?.iter().map(|it| it.start).collect();
            return Some(Self { index, expected: None });
        };
        let first = mismatches.first.into_iter().next()?;
        let expected = Expected { value: first.expected.to_f64(), allowed: first.allowed };
        Some(Self { index: first.index, expected: Some(expected) })
    }
}

impl Provenance {
    pub fn new(launches: Recording, tensor: &TensorHandle) -> Self {
        Self { launches, memory: host::locate(&tensor.handle), had_host: false }
    }

    /// `read` is the tensor as it was read, with the strides that it has on the device.
    fn byte(&self, read: &Tensor, index: &[usize]) -> usize {
        let place: usize =
            index.iter().zip(read.layout().strides()).map(|(at, stride)| at * stride).sum();
        self.memory.1 + place * read.dtype().size()
    }

    pub fn explain(
        &self,
        name: &str,
        read: &Tensor,
        Subject { index, expected }: &Subject,
    ) -> Option<Explanation> {
        let bits = read.get_as(read.dtype(), index)?;
        let (id, byte, size) = (self.memory.0, self.byte(read, index), read.dtype().size());
        let name = format!("{name}{index:?}");
        Some(self.launches.explain(&Element { name, id, byte, size, bits, expected: *expected }))
    }

    /// Adds the cube that wrote the first element of each cell.
    pub fn add_writers(&self, read: &Tensor, picture: &mut Picture) {
        let (shape, columns) = (read.shape(), picture.levels[0].len());
        let first = |cell: usize| {
            let (row, column) =
                (cell / columns * picture.cell[0], cell % columns * picture.cell[1]);
            self.byte(read, &index_at(shape, row * shape.last().unwrap_or(&1) + column))
        };
        let bytes = Vec::from_iter((0..columns * picture.levels.len()).map(first));
        let writers = self.launches.writers(self.memory.0, &bytes);
        if writers.iter().any(Option::is_some) {
            picture.cubes = writers.chunks(columns).map(Vec::from).collect();
            picture.cube_noun = self.launches.cube_noun().map(String::from);
        }
    }
}

/// The index of the element at a row-major position.
pub(crate) fn index_at(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = shape.to_vec();
    for extent in index.iter_mut().rev() {
        (*extent, position) = (position % *extent, position / *extent);
    }
    index
}

/// The indices of each tensor, as ranges.
pub(crate) fn listed<'a>(
    tensors: impl IntoIterator<Item = (&'a str, Vec<Vec<usize>>)>,
) -> Option<String> {
    let tensors = tensors.into_iter().filter(|(_, indices)| !indices.is_empty());
    let texts = Vec::from_iter(tensors.map(|(name, indices)| ranges(name, indices)));
    (!texts.is_empty()).then(|| texts.join("; "))
}

/// Every statement of an explanation under a heading, if it has any.
pub(crate) fn chain(
    name: &str,
    subject: &Subject,
    Explanation { chain, reads, .. }: &Explanation,
) -> Option<String> {
    let inputs = listed(reads.iter().map(|reads| (&*reads.name, reads.parts())));
    let inputs = inputs.map(|inputs| format!("\n  from {inputs}")).unwrap_or_default();
    let (index, lines) = (&subject.index, chain.join("\n"));
    (!chain.is_empty())
        .then(|| format!("the chain of {name}{index:?}, latest first:\n{lines}{inputs}"))
}
