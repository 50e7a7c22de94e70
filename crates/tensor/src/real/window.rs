//! Convolution and pooling, as PyTorch's. Spatial axes come last, and there may be any number.

use super::reference::{map, max_of};
use super::{Real, RealTensor};
use crate::Layout;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Axis {
    size: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
}

/// A window that slides over the last axes of a tensor. Each method takes a number for each of them.
///
/// ```
/// use ruda_test_tensor::reference::Window;
///
/// let window = Window::new([3, 3]).stride([2, 1]).padding([1, 0]);
/// assert_eq!([window.count(0, 8), window.count(1, 8)], [4, 6]);
/// ```
#[must_use]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    axes: Vec<Axis>,
    overhangs: bool,
    counts_padding: bool,
}

/// A tap of a window that lies inside the tensor: its number, and its place among the spatial axes.
type Tap = (usize, usize);

impl Window {
    /// A window of this size, with a stride of 1 and no padding.
    #[track_caller]
    pub fn new(size: impl AsRef<[usize]>) -> Self {
        let axes = vec![Axis { size: 1, stride: 1, padding: 0, dilation: 1 }; size.as_ref().len()];
        Self { axes, overhangs: false, counts_padding: true }
            .with(size.as_ref(), 1, |axis| &mut axis.size)
    }

    #[track_caller]
    fn with(mut self, values: &[usize], least: usize, field: fn(&mut Axis) -> &mut usize) -> Self {
        let axes = self.axes.len();
        assert!(
            values.len() == axes && values.iter().all(|&value| value >= least),
            "the window needs {axes} numbers of at least {least}, and not {values:?}"
        );
        self.axes.iter_mut().zip(values).for_each(|(axis, &value)| *field(axis) = value);
        self
    }

    /// The steps between two of its places.
    #[track_caller]
    pub fn stride(self, stride: impl AsRef<[usize]>) -> Self {
        self.with(stride.as_ref(), 1, |axis| &mut axis.stride)
    }

    /// The elements that are added at both ends.
    #[track_caller]
    pub fn padding(self, padding: impl AsRef<[usize]>) -> Self {
        self.with(padding.as_ref(), 0, |axis| &mut axis.padding)
    }

    /// The steps between two of its taps.
    #[track_caller]
    pub fn dilation(self, dilation: impl AsRef<[usize]>) -> Self {
        self.with(dilation.as_ref(), 1, |axis| &mut axis.dilation)
    }

    /// Whether its last place may overhang the padding. It is PyTorch's `ceil_mode`.
    pub fn overhangs(self, overhangs: bool) -> Self {
        Self { overhangs, ..self }
    }

    /// Whether a mean counts the padding, as it does at first. It is PyTorch's `count_include_pad`.
    pub fn counts_padding(self, counts_padding: bool) -> Self {
        Self { counts_padding, ..self }
    }

    /// How many places it has along its own `axis`, over `len` elements. That is the output's size, which
    /// is 0 if it does not fit.
    #[track_caller]
    pub fn count(&self, axis: usize, len: usize) -> usize {
        let Axis { size, stride, padding, dilation } = self.axes[axis];
        let overhang = if self.overhangs { stride - 1 } else { 0 };
        let room = (len + 2 * padding + overhang).checked_sub((size - 1) * dilation + 1);
        let count = room.map_or(0, |room| room / stride + 1);
        // No window starts past the elements.
        if self.overhangs { count.min((len + padding).div_ceil(stride)) } else { count }
    }

    /// The other axes of `shape`, the output's spatial axes, and for each place of the window its taps and the
    /// divisor of its mean.
    #[track_caller]
    #[allow(clippy::type_complexity)]
    fn slide<'s>(&self, shape: &'s [usize]) -> (&'s [usize], Vec<usize>, Vec<(Vec<Tap>, usize)>) {
        let Some(first) = shape.len().checked_sub(self.axes.len()) else {
            panic!("shape {shape:?} has fewer axes than the window's {}", self.axes.len());
        };
        let (outer, spatial) = shape.split_at(first);
        let counts =
            Vec::from_iter(spatial.iter().enumerate().map(|(axis, &len)| self.count(axis, len)));
        let mut places = Vec::new();
        let layout = Layout::row_major(&counts).unwrap_or_else(|error| panic!("{error}"));
        layout.for_each_index(&mut |at| {
            let (mut taps, mut padded) = (vec![(0, 0)], 1);
            for ((axis, &len), &at) in self.axes.iter().zip(spatial).zip(at) {
                let reached =
                    (0..axis.size).map(|tap| (tap, at * axis.stride + tap * axis.dilation));
                padded *=
                    reached.clone().filter(|&(_, place)| place < len + 2 * axis.padding).count();
                let inside = reached.filter_map(|(tap, place)| {
                    Some((tap, place.checked_sub(axis.padding).filter(|&place| place < len)?))
                });
                let extended = |(number, start): Tap| {
                    inside
                        .clone()
                        .map(move |(tap, place)| (number * axis.size + tap, start * len + place))
                };
                taps = taps.into_iter().flat_map(extended).collect();
            }
            let divisor = if self.counts_padding { padded } else { taps.len() };
            places.push((taps, divisor));
        });
        (outer, counts, places)
    }
}

#[track_caller]
fn pool(x: &RealTensor, window: &Window, function: fn(&[Real], usize) -> Real) -> RealTensor {
    let (outer, counts, places) = window.slide(x.shape());
    let (area, mut results) = (x.shape()[outer.len()..].iter().product::<usize>(), Vec::new());
    for plane in 0..outer.iter().product() {
        let plane = &x.elements()[plane * area..][..area];
        results.extend(places.iter().map(|(taps, divisor)| {
            function(&Vec::from_iter(taps.iter().map(|tap| plane[tap.1])), *divisor)
        }));
    }
    RealTensor::from_vec([outer, &counts].concat(), results)
}

/// The maximum in each place of `window`.
#[track_caller]
pub fn max_pool(x: &RealTensor, window: &Window) -> RealTensor {
    pool(x, window, |taps, _| max_of(taps))
}

/// The mean in each place of `window`. What overhangs is never counted.
#[track_caller]
pub fn avg_pool(x: &RealTensor, window: &Window) -> RealTensor {
    pool(x, window, |taps, divisor| taps.iter().sum::<Real>() / divisor as f64)
}

/// The convolution of `x`, of shape `[batch, channels, ..]`, with `weights` of shape `[outputs, channels / groups, ..]`.
/// The groups follow from those shapes. Operands are in the check's operand precision.
#[track_caller]
pub fn conv(x: &RealTensor, weights: &RealTensor, window: &Window) -> RealTensor {
    let (outer, counts, places) = window.slide(x.shape());
    let size = Vec::from_iter(window.axes.iter().map(|axis| axis.size));
    let (batch, outputs, groups, each) = match (outer, weights.shape()) {
        (&[batch, channels], &[outputs, each, ref rest @ ..])
            if rest == size
                && each > 0
                && channels >= each
                && channels % each == 0
                && outputs % (channels / each) == 0 =>
        {
            (batch, outputs, channels / each, each)
        }
        _ => panic!(
            "an input of shape {:?}, weights of shape {:?} and a window of {size:?} make no convolution",
            x.shape(),
            weights.shape()
        ),
    };
    let [area, taps] = [&x.shape()[2..], &size].map(|axes| axes.iter().product::<usize>());
    let ([x, weights], mut results) =
        ([x, weights].map(|each| map(each, Real::as_operand)), Vec::new());
    let (x, weights) = (x.elements(), weights.elements());
    for (image, output) in
        (0..batch).flat_map(|image| (0..outputs).map(move |output| (image, output)))
    {
        let first = (image * groups + output / (outputs / groups)) * each;
        results.extend(places.iter().map(|(inside, _)| {
            let term = |channel: usize, (tap, place): Tap| {
                x[(first + channel) * area + place]
                    * weights[(output * each + channel) * taps + tap]
            };
            (0..each)
                .flat_map(|channel| inside.iter().map(move |&tap| term(channel, tap)))
                .sum::<Real>()
        }));
    }
    RealTensor::from_vec([&[batch, outputs][..], &counts].concat(), results)
}
