//! What is known of the test tensor in a buffer.

/// A test tensor's name and layout, so that messages can speak of its elements. Other buffers have the default.
#[derive(Debug, Clone, Default)]
pub struct Label {
    /// What messages call it.
    pub name: Option<String>,
    /// The bytes of an element.
    pub element_size: Option<usize>,
    /// The byte at which its first element starts.
    pub start: usize,
    /// The extent and the stride of each axis.
    pub axes: Vec<(usize, usize)>,
}

impl Label {
    /// The element that holds a byte, counted in memory from the first.
    pub(crate) fn place(&self, byte: usize) -> Option<usize> {
        Some(byte.checked_sub(self.start)? / self.element_size?)
    }

    /// The index of an element at this place, unless it is a gap. Where several share it, the first on a broadcast axis.
    pub(crate) fn index(&self, mut place: usize) -> Option<Vec<usize>> {
        let mut order = Vec::from_iter(
            self.axes.iter().enumerate().filter(|(_, (extent, stride))| *extent > 1 && *stride > 0),
        );
        order.sort_by_key(|(_, (_, stride))| std::cmp::Reverse(*stride));
        let mut index = vec![0; self.axes.len()];
        for (axis, &(extent, stride)) in order {
            index[axis] = (place / stride).min(extent - 1);
            place -= index[axis] * stride;
        }
        (place == 0).then_some(index)
    }
}
