//! Values as bytes. A number is little-endian, a list starts with its length, and a variant with its position.

use std::io::{self, Read, Write};
use std::ops::Range;

use ruda_test_texels::{AddressMode, Compare, Filter, Level, Sampler, TexelFormat, View};

/// A value that can go through a pipe.
pub trait Wire: Sized {
    /// Writes it.
    fn put(&self, to: &mut dyn Write) -> io::Result<()>;

    /// Reads what `put` wrote.
    fn get(from: &mut dyn Read) -> io::Result<Self>;
}

/// Bytes that are moved in one piece, where a `Vec<u8>` would go one by one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

pub(crate) fn damaged() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the stand-in and the simulator are of different builds",
    )
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Wire for $ty {
            fn put(&self, to: &mut dyn Write) -> io::Result<()> {
                to.write_all(&self.to_le_bytes())
            }

            fn get(from: &mut dyn Read) -> io::Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                from.read_exact(&mut bytes).map(|()| Self::from_le_bytes(bytes))
            }
        }
    )*};
}
numbers!(u8 u32 u64 f32 f64);

/// Encodes a struct as these fields, in order.
macro_rules! fields {
    ($name:ty { $($field:tt)* }) => {
        impl $crate::Wire for $name {
            fn put(&self, to: &mut dyn std::io::Write) -> std::io::Result<()> {
                $($crate::Wire::put(&self.$field, to)?;)*
                Ok(())
            }

            fn get(from: &mut dyn std::io::Read) -> std::io::Result<Self> {
                Ok(Self { $($field: $crate::Wire::get(from)?,)* })
            }
        }
    };
}

/// Encodes an enum as the position of one of these variants, and then its fields.
macro_rules! variants {
    ($name:ty { $($variant:ident $({ $($field:ident)* })?)* }) => {
        const _: () = {
            enum Tag { $($variant,)* }

            impl $crate::Wire for $name {
                fn put(&self, to: &mut dyn std::io::Write) -> std::io::Result<()> {
                    match self {$(
                        Self::$variant { $($($field,)*)? } => {
                            $crate::Wire::put(&(Tag::$variant as u8), to)?;
                            $($($crate::Wire::put($field, to)?;)*)?
                        }
                    )*}
                    Ok(())
                }

                fn get(from: &mut dyn std::io::Read) -> std::io::Result<Self> {
                    let tag: u8 = $crate::Wire::get(from)?;
                    $(if tag == Tag::$variant as u8 {
                        return Ok(Self::$variant { $($($field: $crate::Wire::get(from)?,)*)? });
                    })*
                    Err($crate::codec::damaged())
                }
            }
        };
    };
}

/// Declares structs and enums, and encodes them.
macro_rules! messages {
    () => {};
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $ty:ty,)* } $($rest:tt)*) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name { $($(#[$doc])* pub $field: $ty,)* }
        fields!($name { $($field)* });
        messages!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $ty:ty),* })?,)* }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        #[allow(missing_docs)]
        pub enum $name { $($(#[$doc])* $variant $({ $($field: $ty),* })?,)* }
        variants!($name { $($variant $({ $($field)* })?)* });
        messages!($($rest)*);
    };
}

fields!(Range<u64> { start end });
fields!(Level { start size });
fields!(View { format levels });
fields!(Sampler { address_modes mag_filter min_filter mipmap_filter lod_clamp compare });
variants!(AddressMode { ClampToEdge Repeat MirrorRepeat TransparentBorder BlackBorder WhiteBorder });
variants!(Filter { Nearest Linear });
variants!(Compare { Never Less Equal LessEqual Greater NotEqual GreaterEqual Always });

impl Wire for TexelFormat {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        (*self as u8).put(to)
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        Self::ALL.get(usize::from(u8::get(from)?)).copied().ok_or_else(damaged)
    }
}

impl Wire for bool {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        u8::from(*self).put(to)
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        Ok(u8::get(from)? != 0)
    }
}

fn put_bytes(bytes: &[u8], to: &mut dyn Write) -> io::Result<()> {
    (bytes.len() as u64).put(to).and_then(|()| to.write_all(bytes))
}

impl Wire for Bytes {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        put_bytes(&self.0, to)
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        let mut bytes = vec![0; u64::get(from)? as usize];
        from.read_exact(&mut bytes).map(|()| Self(bytes))
    }
}

impl Wire for String {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        put_bytes(self.as_bytes(), to)
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        Self::from_utf8(Bytes::get(from)?.0).map_err(|_| damaged())
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        (self.len() as u64).put(to)?;
        self.iter().try_for_each(|item| item.put(to))
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        (0..u64::get(from)?).map(|_| T::get(from)).collect()
    }
}

impl<T: Wire + Copy + Default, const N: usize> Wire for [T; N] {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        self.iter().try_for_each(|item| item.put(to))
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        let mut items = [T::default(); N];
        for item in &mut items {
            *item = T::get(from)?;
        }
        Ok(items)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        self.is_some().put(to)?;
        self.iter().try_for_each(|value| value.put(to))
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        bool::get(from)?.then(|| T::get(from)).transpose()
    }
}
