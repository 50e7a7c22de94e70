//! Tensors on the host.

use std::fmt;
use std::sync::Arc;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::{DataError, Layout, Tensor};

use crate::element::{elem_type, host_dtype};
use crate::or_panic::or_panic;
use crate::{Element, ReadError, lost, running};

/// An immutable tensor on the host, of any dtype and layout. Cloning copies no element.
///
/// ```
/// use ruda_test::HostData;
///
/// let host = HostData::from_vec([2, 3], vec![1, 2, 3, 4, 5, 6]);
/// assert_eq!(host.get::<i32>(&[1, 0]), 4);
/// assert_eq!(host.permute([1, 0]).to_vec::<f32>(), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
/// ```
#[derive(Clone)]
pub struct HostData(pub(crate) Tensor);

struct Elements<T>(Vec<T>);

impl<T: Element> AsRef<[u8]> for Elements<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl HostData {
    /// A row-major tensor of `data`, in the dtype of `T`.
    ///
    /// # Panics
    /// If `data` does not fill the shape exactly.
    #[track_caller]
    pub fn from_vec<T: Element>(shape: impl AsRef<[usize]>, data: Vec<T>) -> Self {
        const CONTEXT: &str = "HostData::from_vec";
        let layout = or_panic(CONTEXT, Layout::row_major(shape.as_ref()));
        let (needed, given) = (layout.len(), data.len());
        if needed != given {
            let shape = layout.shape().to_vec();
            panic!("{CONTEXT}: {}", DataError::Length { shape, needed, given });
        }
        Self(or_panic(CONTEXT, Tensor::new(Arc::new(Elements(data)), 0, T::DTYPE, layout)))
    }

    /// A row-major tensor whose element at each index is `value(index)`.
    #[track_caller]
    pub fn from_fn<T: Element>(
        shape: impl AsRef<[usize]>,
        mut value: impl FnMut(&[usize]) -> T,
    ) -> Self {
        let layout = or_panic("HostData::from_fn", Layout::row_major(shape.as_ref()));
        let mut data = Vec::with_capacity(layout.len());
        layout.for_each_index(&mut |index| data.push(value(index)));
        Self::from_vec(shape, data)
    }

    /// Reads a tensor of any layout from a device.
    ///
    /// An error from a launch that wrote it comes back here. To check guards and poison too, use
    /// [`TestTensor::read`](crate::TestTensor::read).
    #[track_caller]
    pub fn read(client: &Client, tensor: &TensorHandle) -> Result<Self, ReadError> {
        let name = format!("the tensor read at {}", std::panic::Location::caller());
        let host = Self::download(client, tensor).inspect_err(running::note_error)?;
        running::keep_read(client, tensor, &host.0);
        running::note_result(&host.0, name);
        Ok(host)
    }

    /// Reads a tensor for this crate's own use, so the test gets no notice if it never looks at the values.
    pub(crate) fn download(client: &Client, tensor: &TensorHandle) -> Result<Self, ReadError> {
        let dtype = host_dtype(tensor.dtype).map_err(ReadError::unreadable)?;
        if tensor.metadata.tiling.is_tiled() {
            return Err(ReadError::unreadable(
                "its storage is tiled, which strides cannot describe",
            ));
        }
        let layout =
            Layout::new(tensor.shape(), tensor.strides()).map_err(ReadError::unreadable)?;
        running::uses(client);
        running::mark_read(tensor);
        let bytes = match layout.is_empty() {
            true => client
                .check([&tensor.handle])
                .map(|()| Vec::new())
                .map_err(|error| lost::blame(client, error))?,
            false => lost::watch(client, client.read_one(tensor.handle.clone()))?.to_vec(),
        };
        Tensor::new(Arc::new(bytes), 0, dtype, layout).map(Self).map_err(ReadError::unreadable)
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The element type.
    pub fn dtype(&self) -> ElemType {
        elem_type(self.0.dtype())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.layout().len()
    }

    /// Whether an axis is empty.
    pub fn is_empty(&self) -> bool {
        self.0.layout().is_empty()
    }

    /// The values in logical row-major order, converted as by [`cast`](Self::cast) if `T` is not
    /// the tensor's dtype.
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        running::mark_seen(&self.0);
        let mut raw = bytemuck::zeroed_vec::<T::Raw>(self.len());
        self.0.write_as(T::DTYPE, bytemuck::cast_slice_mut(&mut raw));
        T::from_raw(raw)
    }

    /// The value at `index`, converted as by [`cast`](Self::cast) if `T` is not the tensor's dtype.
    ///
    /// # Panics
    /// If `index` lies outside the shape.
    #[track_caller]
    pub fn get<T: Element>(&self, index: &[usize]) -> T {
        running::mark_seen(&self.0);
        let Some(bits) = self.0.get_as(T::DTYPE, index) else {
            panic!("HostData::get: index {index:?} is outside shape {:?}", self.shape());
        };
        T::from_bits(bits)
    }

    /// The values rounded once to `dtype`, to nearest with ties to even. Integers and e4m3, which
    /// have no infinity, saturate. NaN as an integer is 0, and a bool is true for all but zero.
    #[track_caller]
    pub fn cast(&self, dtype: ElemType) -> Self {
        running::mark_seen(&self.0);
        Self(self.0.cast(or_panic("HostData::cast", host_dtype(dtype))))
    }

    /// A view whose axis `i` is axis `axes[i]` of this tensor. `permute([1, 0])` transposes.
    ///
    /// # Panics
    /// Unless `axes` names each axis once.
    #[track_caller]
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Self {
        Self(or_panic("HostData::permute", self.0.permuted(axes.as_ref())))
    }
}

impl fmt::Debug for HostData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        running::mark_seen(&self.0);
        write!(f, "HostData({:?})", self.0)
    }
}
