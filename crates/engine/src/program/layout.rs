//! How the scalars of a composite type lie in memory, so that a byte can be named as the author would.

use std::sync::Arc;

use super::scalar::Scalar;

#[derive(Debug)]
pub struct Layout {
    pub bytes: usize,
    /// How many scalars it holds. A list with no fixed length counts as one element, here and in `bytes`.
    pub scalars: usize,
    pub parts: Parts,
}

#[derive(Debug)]
pub enum Parts {
    Scalar {
        ty: Scalar,
        is_atomic: bool,
    },
    /// `len` is `None` where the list fills the rest of its buffer.
    List {
        element: Arc<Layout>,
        len: Option<usize>,
        stride: usize,
        is_vector: bool,
    },
    Fields(Vec<Field>),
    /// The texels of a texture. Each level has the texels that lie before it, and its extent on each of the `axes`.
    Texels {
        texel: Arc<Layout>,
        axes: &'static [&'static str],
        levels: Vec<(u64, [u32; 3])>,
    },
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    /// The bytes and the scalars that come before it.
    pub offset: usize,
    pub first: usize,
    pub layout: Arc<Layout>,
}

impl Layout {
    /// Its element and stride, if it is a list of structs or vectors that fills its buffer.
    pub fn records(&self) -> Option<(&Self, usize)> {
        match &self.parts {
            Parts::List { element, len: None, stride, .. } if element.scalars > 1 => {
                Some((element, *stride))
            }
            _ => None,
        }
    }

    /// The way to the part of `size` bytes that starts at `byte`, such as `[3].position.x`.
    pub fn path(&self, mut byte: usize, size: usize) -> String {
        let (mut path, mut layout) = (String::new(), self);
        // The path always takes at least one step, since the caller asks for a part and never for the whole.
        while path.is_empty()
            || layout.bytes > size
            || matches!(layout.parts, Parts::List { len: None, .. })
        {
            match &layout.parts {
                Parts::Scalar { .. } => break,
                Parts::List { element, stride, is_vector, .. } => {
                    match ["x", "y", "z", "w"].get(byte / stride).filter(|_| *is_vector) {
                        Some(letter) => path += &format!(".{letter}"),
                        None => path += &format!("[{}]", byte / stride),
                    }
                    (layout, byte) = (element, byte % stride);
                }
                Parts::Fields(fields) => {
                    let field = &fields[fields.partition_point(|field| field.offset <= byte) - 1];
                    path += &format!(".{}", field.name);
                    (layout, byte) = (&field.layout, byte - field.offset);
                }
                Parts::Texels { texel, axes, levels } => {
                    let at = (byte / texel.bytes) as u64;
                    let level = levels.partition_point(|&(start, _)| start <= at) - 1;
                    let (mut rest, mut place) = (at - levels[level].0, Vec::new());
                    for (axis, extent) in axes.iter().zip(levels[level].1.map(u64::from)) {
                        place.push(format!("{axis} = {}", rest % extent));
                        rest /= extent;
                    }
                    place.extend((levels.len() > 1).then(|| format!("level = {level}")));
                    path += &format!("[{}]", place.join(", "));
                    (layout, byte) = (texel, byte % texel.bytes);
                }
            }
        }
        path
    }

    /// The type of the scalar that holds a byte, and how far into that scalar the byte lies. `None` for padding.
    pub fn scalar_at(&self, mut byte: usize) -> Option<(Scalar, usize)> {
        let mut layout = self;
        loop {
            (layout, byte) = match &layout.parts {
                Parts::Scalar { ty, .. } => return (byte < ty.size()).then_some((*ty, byte)),
                Parts::List { len: Some(len), stride, .. } if byte / stride >= *len => return None,
                Parts::List { element, stride, .. } => (element, byte % stride),
                Parts::Texels { texel, .. } => (texel, byte % texel.bytes),
                Parts::Fields(fields) => {
                    let field = fields.iter().rfind(|field| field.offset <= byte)?;
                    (&field.layout, byte - field.offset)
                }
            };
        }
    }

    /// The first byte and the stride of the list with no fixed length that ends it, if there is one.
    pub fn tail(&self) -> Option<(usize, usize)> {
        match &self.parts {
            &Parts::List { len: None, stride, .. } => Some((0, stride)),
            Parts::Fields(fields) => {
                let last = fields.last()?;
                last.layout.tail().map(|(start, stride)| (last.offset + start, stride))
            }
            _ => None,
        }
    }

    /// Whether a byte lies inside it, and in none of its scalars.
    pub fn is_padding(&self, byte: usize) -> bool {
        (byte < self.bytes || self.tail().is_some()) && self.scalar_at(byte).is_none()
    }

    /// The element that holds a byte, if it is a list or a texture.
    pub fn element(&self, byte: usize) -> Option<usize> {
        match &self.parts {
            Parts::List { stride, .. } => Some(byte / stride),
            Parts::Texels { texel, .. } => Some(byte / texel.bytes),
            Parts::Scalar { .. } | Parts::Fields(_) => None,
        }
    }
}
